import { setMaxListeners } from 'node:events';
import type { Millis } from './duration.js';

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
    return await work(shared(AbortSignal.any([signal, limit.signal])));
  } finally {
    clearTimeout(timer);
  }
}

/** For a signal that ends with its work, and has many requests in flight. Node takes over ten listeners for a leak. */
export function shared(signal: AbortSignal): AbortSignal {
  setMaxListeners(0, signal);
  return signal;
}

/** For work that nobody may cancel. Each call makes a new signal, since a shared one would collect listeners. */
export function neverAborted(): AbortSignal {
  return shared(new AbortController().signal);
}

/** Waits for work that others share. An abort ends this wait and calls `onAbort`, and leaves the work running. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal, onAbort?: () => void): Promise<T> {
  return new Promise((resolve, reject) => {
    const leave = () => {
      onAbort?.();
      reject(signal.reason);
    };
    shared(signal).addEventListener('abort', leave);
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', leave));
  });
}
