import type { Millis, Timestamp } from './duration.js';

/** The platform's word that a machine is going away, or may. It enters workflow histories, so it holds no token. */
export interface TerminationNotice {
  /** The same for every copy of one notice. */
  id: string;
  /** `lifecycle` and `spot` are certain; `rebalance` and `scheduled` only give warning. */
  kind: 'lifecycle' | 'spot' | 'rebalance' | 'scheduled';
  instanceId: string;
  /** When the platform stops waiting, or when a scheduled event may start. */
  deadline?: Timestamp;
  hook?: TerminationHook;
  description: string;
}

/** What holds a termination back for as long as it gets heartbeats. */
export interface TerminationHook {
  group: string;
  name: string;
  instanceId: string;
  heartbeatEvery: Millis;
}
