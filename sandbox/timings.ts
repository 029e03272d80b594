import type { Millis } from '../core/duration.js';

/** How long simulated things take. A change applies to whatever begins after it. */
export interface Timings {
  /** From a pod's arrival on a machine, or from the machine's boot, until it is Ready. */
  podStart: Millis;
  /** From a pod's deletion until its containers have stopped, within its grace period. */
  podStop: Millis;
  boot: Millis;
  /** How long a volume stays attached after its last pod on the machine has gone. */
  volumeDetach: Millis;
}

export const QUICK_TIMINGS: Readonly<Timings> = { podStart: 20, podStop: 50, boot: 300, volumeDetach: 50 };
