import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import pLimit from 'p-limit';
import type { Millis } from '../../core/duration.js';
import { skewedClock } from '../../sandbox/skewed-clock.js';
import { type RunningProcess, startProcess } from '../../worker/programs/process.js';
import { environment, type Surroundings } from '../support/programs.js';

const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
const STARTS_TRIED = 20;

/** Worker processes, under a supervisor that replaces each one that is killed. */
export class Crew {
  /** The last words of workers that ended by themselves. */
  readonly crashes: string[] = [];
  readonly #args: string[];
  readonly #around: Surroundings;
  readonly #inTurn = pLimit(1);
  readonly #workers = new Map<number, RunningProcess>();

  constructor(script: URL, around: Surroundings) {
    this.#args = ['--import', TSX, fileURLToPath(script)];
    this.#around = around;
  }

  get size(): number {
    return this.#workers.size;
  }

  async start(size: number): Promise<void> {
    await Promise.all(Array.from({ length: size }, (_, seat) => this.#fill(seat)));
  }

  /** The new worker's clock is off by `skew`. */
  killAndReplace(seat: number, skew: Millis = 0): Promise<void> {
    return this.#inTurn(async () => {
      await this.#workers.get(seat)?.stop(0);
      await this.#fill(seat, skew);
    });
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#workers.values()].map((worker) => worker.stop(0)));
  }

  async #fill(seat: number, skew: Millis = 0, attempt = 1): Promise<void> {
    const worker = startProcess(process.execPath, this.#args, {
      cwd: this.#around.folder,
      env: { ...environment(this.#around), ...(skew !== 0 && skewedClock(skew)) },
    });
    this.#workers.set(seat, worker);
    try {
      await worker.ready(() => worker.log().includes('Worker started'));
    } catch (error) {
      // Temporal may be restarting just now.
      if (attempt === STARTS_TRIED) throw error;
      return this.#fill(seat, skew, attempt + 1);
    }
    void worker.exited.then((how) => how === 'SIGKILL' || this.crashes.push(`${how}: ${worker.log().slice(-1000)}`));
  }
}
