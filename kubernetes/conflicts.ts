import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from './api/errors.js';

const ATTEMPTS = 12;

/** Repeats a read and its conditional write until no other writer came between them. */
export async function retryOnConflict<T>(readAndWrite: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await readAndWrite();
    } catch (error) {
      if (!hasCode(error, 409) || attempt === ATTEMPTS) throw error;
      await sleep(Math.random() * 10 * attempt);
    }
  }
}
