import { type Millis, SECOND, type Timestamp, timestamp } from '../../core/duration.js';

/** The header counts whole seconds, and the servers behind one address differ a little. */
const TOLERANCE = 2 * SECOND;

/**
 * The API server's time, learnt from the Date header of its answers. Every time that is stored in the cluster, or
 * compared with one that is, comes from here, since the next worker's own clock may be minutes off.
 */
export class ClusterClock {
  #ahead: Millis = 0;

  now(): number {
    return Date.now() + this.#ahead;
  }

  timestamp(): Timestamp {
    return timestamp(this.now());
  }

  /** What this process's clock shows at that time. */
  local(time: Timestamp): number {
    return Date.parse(time) - this.#ahead;
  }

  /** Takes the header of an answer that has just come, to a request that was sent at `sentAt` by our own clock. */
  learn(date: string | undefined, sentAt: number): void {
    const stamped = Date.parse(date ?? '');
    const [least, most] = [stamped - Date.now(), stamped + SECOND - sentAt];
    if (this.#ahead < least - TOLERANCE || this.#ahead > most + TOLERANCE) this.#ahead = least + SECOND / 2;
  }
}
