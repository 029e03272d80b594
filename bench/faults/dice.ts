import { createHash } from 'node:crypto';

/** Seeded choices. Each user has a stream of its own, so that one's timing cannot change another's draws. */
export class Dice {
  readonly #stream: string;
  #draws = 0;

  constructor(seed: number, stream: string) {
    this.#stream = `${seed}/${stream}`;
  }

  /** A whole number from 0 up to, and not including, `limit`. */
  below(limit: number): number {
    const draw = createHash('sha256')
      .update(`${this.#stream}/${this.#draws++}`)
      .digest()
      .readUInt32BE();
    return Math.floor((draw / 2 ** 32) * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  take<T>(count: number, choices: readonly T[]): T[] {
    const left = [...choices];
    return choices.slice(0, count).flatMap(() => left.splice(this.below(left.length), 1));
  }
}
