export type Defer = (cleanup: () => unknown) => void;

/** Runs `work`, and then what it has deferred, last first. */
export async function scoped<T>(work: (defer: Defer) => Promise<T>): Promise<T> {
  const cleanups: (() => unknown)[] = [];
  try {
    return await work((cleanup) => cleanups.push(cleanup));
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}
