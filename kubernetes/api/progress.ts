// Tells whether a watch is up to date, at a cost that does not grow with the number of objects.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/duration.js';
import { neverAborted, within } from '../../core/signals.js';
import type { KubeApi, Query } from './client.js';
import { hasCode } from './errors.js';

/** How far a sound watch may trail the server. */
const USUAL_LAG = SECOND / 2;
/** The shortest that the API server allows. */
const SHORT_WATCH = SECOND;
const LONGEST_PROBE = 3 * SECOND;

/** Resource versions are decimal numbers of any length. */
export function isAfter(version: string, other: string): boolean {
  return version.length === other.length ? version > other : version.length > other.length;
}

/** How far a watch has come. */
export interface Progress {
  /** It has carried every change up to this resource version. */
  reached(): string;
  /** The version of the object that was changed last. */
  newest(): string;
}

/** Whether the watch has carried every change made before this call. False if in doubt. */
export async function hasMissedNothing(
  api: KubeApi,
  path: string,
  query: Query | undefined,
  { reached, newest }: Progress,
): Promise<boolean> {
  const { metadata } = await api.get<{ metadata: { resourceVersion: string } }>(path, { ...query, limit: '1' });
  let latest = metadata.resourceVersion;
  const isLevel = () => !isAfter(latest, reached());
  if (isLevel()) return true;

  // Other kinds raise the version too, so a quiet kind never gets there. A second watch tells what there was to carry.
  const from = reached();
  let patience = Infinity;
  void Promise.all([lastChangeSince(api, path, query, from), doWatchesCarry(api, path, query, newest())]).then(
    ([last, carries]) => {
      if (carries && isAfter(latest, last)) latest = last;
      patience = Date.now() + USUAL_LAG;
    },
    () => {
      patience = 0;
    },
  );
  while (!isLevel() && Date.now() < patience) await sleep(10);
  return isLevel();
}

function lastChangeSince(api: KubeApi, path: string, query: Query | undefined, from: string): Promise<string> {
  return within(LONGEST_PROBE, neverAborted(), async (signal) => {
    let last = from;
    for await (const { type, object } of api.until(signal).watch(path, from, query, SHORT_WATCH))
      if (type !== 'BOOKMARK') last = object.metadata.resourceVersion;
    signal.throwIfAborted();
    return last;
  });
}

/**
 * A watch from just before a known change has something to say, if only that this is too long ago. From further back, the
 * server might search its history for longer than the watch lasts.
 */
function doWatchesCarry(api: KubeApi, path: string, query: Query | undefined, change: string): Promise<boolean> {
  const before = `${BigInt(change) - 1n}`;
  return within(LONGEST_PROBE, neverAborted(), async (signal) => {
    for await (const _ of api.until(signal).watch(path, before, query, SHORT_WATCH)) return true;
    return false;
  }).catch((error) => hasCode(error, 410));
}
