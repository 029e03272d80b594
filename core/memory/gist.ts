// Which of the guard's rounds its workflow must hear of.
import { MINUTE, type Millis, SECOND } from '../duration.js';
import type { Assessment } from './model.js';

/** How old the figures of a guard with no news may get. */
export const LONGEST_QUIET: Millis = 10 * MINUTE;

/** An interval under a second is for trying the guard out, and then every round shows. */
export function quietTimeOf(interval: Millis): Millis {
  return interval < SECOND ? 0 : Math.min(LONGEST_QUIET, 60 * interval);
}

export function isEventful({ taints, relief, reports }: Assessment): boolean {
  return taints.length > 0 || reports.length > 0 || relief !== undefined;
}

/** What `status` says of a round, less the amounts of memory, which differ in every one. */
export function gistOf({ interval, view, problem, state }: Assessment): string {
  const nodes = view.nodes.map((node) => ({ ...node, detail: node.detail.replace(/[\d.]+ ?\w*/g, '') }));
  return JSON.stringify([interval, { ...view, nodes }, problem, state.evictions.length]);
}
