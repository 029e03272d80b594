import type { Millis } from '../../core/duration.js';

/** Node fires a longer timer at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/**
 * Gives `work` a signal that aborts on cancellation or after `timeout`. It holds its own timer, because Node 20 may
 * collect an `AbortSignal.timeout` that only `AbortSignal.any` refers to, which then never fires.
 */
export async function within<T>(
  timeout: Millis,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(), Math.min(timeout, LONGEST_TIMER));
  try {
    return await work(AbortSignal.any([signal, limit.signal]));
  } finally {
    clearTimeout(timer);
  }
}
