import pLimit from 'p-limit';

/** Few, so that a node that polls its drain does not queue behind a long scan. */
const AT_ONCE = 4;

/** After a failure it starts nothing more, and throws only when all that it started has ended. */
export async function mapFew<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const failures: unknown[] = [];
  const results = await pLimit(AT_ONCE).map(items, (item) =>
    failures.length > 0 ? undefined : work(item).catch((error) => void failures.push(error)),
  );
  if (failures.length > 0) throw failures[0];
  return results as R[];
}
