// A time axis on which minutes of work stay visible beside days of waiting.
import type { Span } from '../calendar/index.js';
import { MINUTE } from '../duration.js';

export interface Scale {
  /** From 0 to 100. */
  place(time: number): number;
  /** The stretches that are drawn shorter than they were. */
  folds: Span[];
  /** The moment that lies at a place. */
  timeAt(place: number): number;
}

/** Folded stretches together get at most this much room, beside 1 for the work. */
const ROOM_FOR_FOLDS = 0.5;
const ROOM_FOR_ONE = 0.12;

/** The stretches of `whole` that no span covers. */
export function gapsIn(whole: Span, spans: Span[]): Span[] {
  const gaps: Span[] = [];
  let covered = whole.start;
  for (const { start, end } of [...spans.toSorted((a, b) => a.start - b.start), { start: whole.end, end: whole.end }]) {
    if (Math.min(start, whole.end) > covered) gaps.push({ start: covered, end: Math.min(start, whole.end) });
    covered = Math.max(covered, end);
  }
  return gaps;
}

export function scaleFor(whole: Span, work: Span[]): Scale {
  const length = ({ start, end }: Span) => end - start;
  const gaps = gapsIn(whole, work);
  const busy = gaps.reduce((left, gap) => left - length(gap), length(whole));
  const long = busy > 0 ? gaps.filter((gap) => length(gap) > MINUTE) : [];
  const room = busy * Math.min(ROOM_FOR_ONE, ROOM_FOR_FOLDS / long.length);
  const folds = long.filter((gap) => length(gap) > 2 * room);
  const drawn = (time: number) =>
    folds.reduce((sum, fold) => {
      const inside = Math.min(Math.max(0, time - fold.start), length(fold));
      return sum - inside * (1 - room / length(fold));
    }, time - whole.start);
  const width = drawn(whole.end) || 1;
  const place = (time: number) => Math.min(100, Math.max(0, (100 * drawn(time)) / width));
  const timeAt = (wanted: number) => {
    let [low, high] = [whole.start, whole.end];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (place(middle) < wanted) low = middle;
      else high = middle;
    }
    return high;
  };
  return { place, folds, timeAt };
}
