import type { MemoryGuard } from '../fleet/model.js';
import type { Track } from './model.js';
import { OLDEST_FIGURES, type Reading } from './summary.js';
import { hasRecovered, shortageOf } from './threshold.js';

export function newTrack(): Track {
  return { short: 0, recovered: 0, missed: 0, told: [] };
}

/** Counts one more sample, or the lack of one. `isLeaving`: a pod that the guard evicted is still on the node. */
export function advance(track: Track, reading: Reading | undefined, settings: MemoryGuard, isLeaving: boolean): Track {
  if (!reading) return { ...track, short: 0, recovered: 0, missed: track.missed + 1 };
  if (reading.at === track.sampledAt) return { ...track, missed: 0 };

  // Samples on either side of a worker's absence are not in a row.
  const follows = Math.abs(reading.at - (track.sampledAt ?? 0)) <= settings.interval + OLDEST_FIGURES;
  const streak = (holds: boolean, before: number) => (holds ? (follows ? before : 0) + 1 : 0);
  // The first sample after a pod has gone may have been taken before, so it does not count either.
  const isShort = !isLeaving && !track.isSettling && shortageOf(reading, settings.availableBelow) !== undefined;
  return {
    ...track,
    sampledAt: reading.at,
    short: streak(isShort, track.short),
    recovered: streak(hasRecovered(reading, settings), track.recovered),
    missed: 0,
    isSettling: isLeaving,
  };
}
