// What passes between the watcher, its activities and `slipway changes`.
import type { Millis, Timestamp } from '../duration.js';
import type { Upcoming } from './announcements.js';
import type { Change } from './model.js';

/** The memo field with changes: a watcher's latest surprises, or all that a `changesWorkflow` has on file. */
export const CHANGES_MEMO = 'changes';
/** The memo field in which a watcher lists the reboots that the platform has announced. */
export const UPCOMING_MEMO = 'upcoming';

/** A cheap look, which keeps the snapshot out of the history in all the rounds in which nothing has happened. */
export interface Glance {
  interval: Millis;
  at: Timestamp;
  digest: string;
  problem?: string;
}

export interface Known {
  /** Packed; the workflow never looks inside. */
  snapshot: string;
  /** When the cluster was last seen to match it. */
  at: Timestamp;
  /** Of the reading behind it. Absent while nodes are still to be compared. */
  digest?: string;
}

export interface Findings {
  known: Known;
  changes: Omit<Change, 'id'>[];
  /** Reboots that are announced now, and those of them that were not before. */
  upcoming: Upcoming[];
  announced: Upcoming[];
  problem?: string;
}
