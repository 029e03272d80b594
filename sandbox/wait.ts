import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE } from '../core/duration.js';

const POLL_INTERVAL = 25;

/** Reads until `done` accepts the object, and returns it. A time-out shows the status that was last seen. */
export async function waitFor<T extends { status?: object }>(
  what: string,
  read: () => Promise<T>,
  done: (object: T) => boolean,
): Promise<T> {
  const started = Date.now();
  for (;;) {
    const object = await read();
    if (done(object)) return object;
    const waited = Date.now() - started;
    if (waited > MINUTE) {
      throw new Error(`Waited ${formatDuration(waited)} for ${what}. Its status: ${JSON.stringify(object.status)}`);
    }
    await sleep(POLL_INTERVAL + waited / 20);
  }
}
