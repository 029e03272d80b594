import pLimit from 'p-limit';

/** Few, so that a node that polls its drain does not queue behind a long scan. */
const AT_ONCE = 4;

/** After a failure it starts nothing more, and throws only when all that it started has ended. */
export async function mapFew<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(AT_ONCE);
  const results: R[] = [];
  const failures: unknown[] = [];
  const attempt = async (item: T, index: number) => {
    if (failures.length === 0) results[index] = await work(item);
  };
  await Promise.all(
    items.map((item, index) => limit(() => attempt(item, index).catch((error) => failures.push(error)))),
  );
  if (failures.length > 0) throw failures[0];
  return results;
}
