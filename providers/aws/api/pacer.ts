import { setTimeout as sleep } from 'node:timers/promises';
import { type Millis, SECOND } from '../../../core/duration.js';

/** A token bucket. AWS counts calls by account and region, so what we use up is missing for the cluster's controllers. */
export class Pacer {
  readonly #interval: Millis;
  readonly #credit: Millis;
  /** When the bucket will be full again. */
  #fullAt = 0;

  constructor(perSecond: number, burst: number) {
    this.#interval = SECOND / perSecond;
    this.#credit = burst * this.#interval;
  }

  async turn(signal: AbortSignal): Promise<void> {
    const now = performance.now();
    this.#fullAt = Math.max(this.#fullAt, now) + this.#interval;
    const wait = this.#fullAt - this.#credit - now;
    if (wait > 0) await sleep(wait, undefined, { signal });
  }

  /** Empties the bucket and keeps it empty for a while, so that every caller backs off, not only the throttled one. */
  holdBack(duration: Millis): void {
    this.#fullAt = Math.max(this.#fullAt, performance.now() + this.#credit + duration);
  }
}
