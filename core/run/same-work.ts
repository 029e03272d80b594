// Two requests for one node reboot it once.
import type { Timestamp } from '../duration.js';
import type { Policy } from '../fleet/model.js';
import type { NodeRecord } from './node.js';

export interface Extras {
  beforeReboot: string[];
  afterReboot: string[];
  expectKernel?: string;
}

export interface Wish {
  since: Timestamp;
  identity?: string;
  work: Extras;
}

export function extrasOf({ hooks, reboot }: Policy): Extras {
  return { beforeReboot: hooks.beforeReboot, afterReboot: hooks.afterReboot, expectKernel: reboot.expectKernel };
}

/** Whether a maintenance has done, since it was asked for, all that is wished. A release or a hold has not. */
export function satisfies(record: NodeRecord, { since, identity, work }: Wish): boolean {
  const { beforeReboot = [], afterReboot = [], expectKernel }: Partial<Extras> = record.work ?? {};
  return (
    record.mode === 'reboot' &&
    record.outcome === 'done' &&
    record.reboot === 'confirmed' &&
    Date.parse(record.finishedAt ?? '') >= Date.parse(since) &&
    (record.identity ?? identity) === identity &&
    work.beforeReboot.every((hook) => beforeReboot.includes(hook)) &&
    work.afterReboot.every((hook) => afterReboot.includes(hook)) &&
    (work.expectKernel ?? expectKernel) === expectKernel
  );
}
