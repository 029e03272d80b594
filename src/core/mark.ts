import type { Millis } from './duration.js';

/** One registration of a node with a balancer: enough to take it out and to put it back. */
export interface Target {
  /** The name that operators know the balancer or target group by. */
  balancer: string;
  /** The provider's own identifier for it. */
  id: string;
  port?: number;
  /** The port that its health check probes, where that is a fixed number other than `port`. */
  healthCheckPort?: number;
  /** How long the balancer keeps a deregistered target draining. */
  drainTime: Millis;
  /** Whether it was healthy when we found it; only then does the restore wait for health. */
  healthy: boolean;
}
