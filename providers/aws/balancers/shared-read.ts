import { setImmediate as nextTurn } from 'node:timers/promises';
import { untilAborted } from '../../../core/signals.js';

interface Round<K, T> {
  keys: Set<K>;
  callers: number;
  abandon: AbortController;
  result: Promise<T>;
}

/**
 * Lets concurrent callers share one read without ever serving them a stale one: a caller joins the round that has not
 * started yet. A round is called off only when its last caller has been cancelled.
 */
export class SharedRead<K, T> {
  readonly #read: (keys: K[], signal: AbortSignal) => Promise<T>;
  #gathering: Round<K, T> | undefined;
  #previous: Promise<unknown> = Promise.resolve();

  constructor(read: (keys: K[], signal: AbortSignal) => Promise<T>) {
    this.#read = read;
  }

  async join(keys: K[], signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    if (!this.#gathering || this.#gathering.abandon.signal.aborted) this.#gathering = this.#newRound();
    const round = this.#gathering;
    for (const key of keys) round.keys.add(key);
    round.callers++;
    return untilAborted(round.result, signal, () => {
      if (--round.callers === 0) round.abandon.abort();
    });
  }

  #newRound(): Round<K, T> {
    const keys = new Set<K>();
    const abandon = new AbortController();
    const result = this.#previous.then(async () => {
      await nextTurn();
      if (this.#gathering?.keys === keys) this.#gathering = undefined;
      abandon.signal.throwIfAborted();
      return this.#read([...keys], abandon.signal);
    });
    this.#previous = result.catch(() => undefined);
    return { keys, callers: 0, abandon, result };
  }
}
