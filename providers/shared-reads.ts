import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Millis } from '../core/duration.js';
import { untilAborted } from '../core/signals.js';

export interface Wish {
  /** How long ago a read may have ended and still serve. With none, the read begins after the call. */
  maxAge?: Millis;
  /** What a read that has not begun must cover as well. */
  items?: string[];
  signal: AbortSignal;
}

type Load<T> = (signal: AbortSignal, items: string[]) => Promise<T>;

/** One read. It begins when the one before it has ended, and is called off when its last caller has been cancelled. */
class Round<T> {
  readonly items = new Set<string>();
  readonly abandon = new AbortController();
  readonly result: Promise<T>;
  callers = 0;
  #hasBegun = false;
  #endedAt?: number;

  constructor(load: Load<T>, previous?: Round<T>) {
    this.result = Promise.allSettled([previous?.result]).then(async () => {
      await nextTurn();
      this.#hasBegun = true;
      this.abandon.signal.throwIfAborted();
      return load(this.abandon.signal, [...this.items]);
    });
    this.result.then(() => (this.#endedAt = Date.now())).catch(() => this.abandon.abort());
  }

  serves(maxAge: Millis): boolean {
    const age = Date.now() - (this.#endedAt ?? Date.now());
    return !this.abandon.signal.aborted && (!this.#hasBegun || (maxAge > 0 && age < maxAge));
  }
}

/** Lets many callers share one read, and serves none a staler one than it asked for. A failure is never kept. */
export class SharedReads<T> {
  readonly #latest = new Map<string, Round<T>>();

  async read(key: string, { maxAge = 0, items = [], signal }: Wish, load: Load<T>): Promise<T> {
    signal.throwIfAborted();
    const latest = this.#latest.get(key);
    const round = latest?.serves(maxAge) ? latest : new Round(load, latest);
    this.#latest.set(key, round);
    for (const item of items) round.items.add(item);
    round.callers++;
    return untilAborted(round.result, signal, () => {
      if (--round.callers === 0) round.abandon.abort();
    });
  }
}
