// A container with no readiness probe is ready whenever it runs, and so for a moment between any two crashes.
import { getOrAdd } from '../collections.js';
import { MINUTE, type Millis, SECOND, type Timestamp } from '../duration.js';
import type { Pod } from '../objects/kinds.js';

const STEADY_AFTER = 30 * SECOND;
const BRIEF_RUN = MINUTE;

/** For one wait: a pod that has crashed soon after a start, since the maintenance began, must stay up for a while. */
export function steadinessSince(since: Timestamp, timeout: Millis): (pod: Pod, now: number) => boolean {
  const firstSeen = new Map<string, number>();
  return ({ metadata, status }, now) => {
    const crashes = (status?.containerStatuses ?? []).flatMap(({ lastState }) => {
      const { exitCode, startedAt = '', finishedAt = '' } = lastState?.terminated ?? {};
      const [start, end] = [Date.parse(startedAt), Date.parse(finishedAt)];
      return exitCode && end - start < BRIEF_RUN && start > Date.parse(since) - SECOND ? finishedAt : [];
    });
    if (crashes.length === 0) return true;
    return now - getOrAdd(firstSeen, `${metadata.uid} ${crashes}`, () => now) >= Math.min(STEADY_AFTER, timeout / 4);
  };
}
