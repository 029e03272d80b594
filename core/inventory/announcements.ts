// A machine's scheduled events, where the platform's node problem detector shows them as a condition on its node.
import { type Timestamp, timestamp } from '../duration.js';
import type { Node } from '../objects/kinds.js';

/** The platform's word that it will take a machine down. */
export interface Announcement {
  /** `Reboot`, `Redeploy`, `Terminate` or `Preempt`; `Unknown` where the condition does not say. */
  event: string;
  notBefore?: Timestamp;
  /** When the condition appeared. */
  since?: Timestamp;
  /** Set by the watcher where it stems from Slipway's own request. */
  ours?: boolean;
}

export interface Upcoming extends Omit<Announcement, 'ours'> {
  cluster: string;
  node: string;
}

/** Older clusters have one condition for each type of event. */
const CONDITION = /^(VMEvent|Reboot|Redeploy|Terminate|Preempt)Scheduled$/;
const EVENT = /Reboot|Redeploy|Terminate|Preempt/;
const HTTP_DATE = /\d{1,2} [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d GMT/;

/** Reads a message such as `Reboot Scheduled: Thu, 29 Oct 2026 14:34:26 GMT`. A Freeze only pauses the machine. */
export function announcementOn(node: Node): Announcement | undefined {
  for (const { type, status, reason = '', message = '', lastTransitionTime } of node.status?.conditions ?? []) {
    if (status !== 'True' || !CONDITION.test(type)) continue;
    const text = `${type} ${reason} ${message}`;
    const event = EVENT.exec(text)?.[0];
    if (!event && text.includes('Freeze')) continue;
    const time = Date.parse(HTTP_DATE.exec(message)?.[0] ?? '');
    return { event: event ?? 'Unknown', notBefore: time ? timestamp(time) : undefined, since: lastTransitionTime };
  }
  return undefined;
}

/** The message loses its time once the event has started, so that is left out. */
export function isSameAnnouncement(a: Announcement | undefined, b: Announcement | undefined): boolean {
  return a?.event === b?.event && a?.since === b?.since;
}
