import type { Timestamp } from '../duration.js';
import type { NodeRecord } from './node.js';

export type EventType =
  | 'run.started'
  | 'run.awaiting-approval'
  | 'run.approved'
  | 'run.paused'
  | 'run.resumed'
  | 'run.finished'
  | 'cluster.announced'
  | 'cluster.started'
  | 'cluster.finished'
  | 'node.started'
  | 'node.blocked'
  | 'node.quarantined'
  | 'node.finished'
  | 'node.platform-notice';

/** Something that people should be able to learn of. */
export interface SlipwayEvent {
  /** The same on every delivery, so that a receiver can drop repeats. */
  id: string;
  type: EventType;
  at: Timestamp;
  severity: 'info' | 'warning';
  message: string;
  fleet: string;
  run?: string;
  cluster?: string;
  node?: string;
  /** On `node.finished`. */
  record?: NodeRecord;
}
