import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { formatDuration, type Millis, SECOND } from '../../core/duration.js';
import { messageOf } from '../../core/errors.js';

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/**
 * Polls until `condition` returns something truthy, and returns that. An error counts as "not yet". To wait for
 * assertions, which return nothing, use `vi.waitFor` or `expect.poll`.
 */
export async function eventually<T>(
  condition: () => T | Promise<T>,
  {
    timeout = 30 * SECOND,
    what = `${condition}`,
    pause = 20,
  }: { timeout?: Millis; what?: string; pause?: Millis } = {},
): Promise<Truthy<T>> {
  // Made now, so that its stack points at the test.
  const failure = new Error();
  const started = Date.now();
  let last: string;
  do {
    try {
      const value = await condition();
      if (value) return value as Truthy<T>;
      last = `returned ${inspect(value)}`;
    } catch (error) {
      last = `threw: ${messageOf(error)}`;
    }
    await sleep(pause + Math.min(250, (Date.now() - started) / 20));
  } while (Date.now() - started < timeout);
  failure.message = `Waited ${formatDuration(timeout)} for ${what}\nIt last ${last}`;
  throw failure;
}
