import { MINUTE, type Millis } from '../../core/duration.js';
import { untilAborted } from '../../core/signals.js';

export interface Freshness {
  /** How long ago a read may have ended and still serve. With 0, the read begins after the call. */
  maxAge: Millis;
  signal: AbortSignal;
}

const READ_TIMEOUT = 3 * MINUTE;

/** Lets many callers share one read. A failure is never kept, and one caller's abort does not end it for the rest. */
export class SharedReads<T> {
  readonly #reads = new Map<string, { result: Promise<T>; endedAt: number }>();

  async read(key: string, { maxAge, signal }: Freshness, load: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const known = this.#reads.get(key);
    const usable = known && maxAge > 0 && Date.now() - known.endedAt < maxAge;
    return untilAborted(usable ? known.result : this.#begin(key, load), signal);
  }

  #begin(key: string, load: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const read = { result: load(AbortSignal.timeout(READ_TIMEOUT)), endedAt: Number.POSITIVE_INFINITY };
    this.#reads.set(key, read);
    read.result.then(
      () => {
        read.endedAt = Date.now();
      },
      () => {
        read.endedAt = Number.NEGATIVE_INFINITY;
      },
    );
    return read.result;
  }
}
