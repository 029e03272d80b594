// When work may happen. Times are epoch milliseconds. Zone data differs between Node versions, so workflows must reach
// this through an activity.
import { DAY, type Millis } from '../duration.js';
import type { Freeze, MaintenanceWindow } from '../fleet/model.js';
import { type Span, windowSpans } from './windows.js';
import { momentOf } from './zone.js';

export { parseMoment } from './moment.js';
export type { Span } from './windows.js';

export interface Closure {
  start: number;
  /** Not included. `Infinity` for a freeze that lasts until it is removed. */
  end: number;
  reason?: string;
}

export interface Calendar {
  /** With none, always open. */
  windows: MaintenanceWindow[];
  closures: Closure[];
}

export type Admission =
  | { kind: 'open'; closesAt?: number }
  /** `until` is the next moment at which the work can start. Behind a freeze without an end there is none. */
  | { kind: 'wait'; cause: 'window' | 'freeze'; until?: number; reason?: string }
  /** No window is long enough. */
  | { kind: 'never'; longest: Millis };

/** How far ahead windows are searched: past every month's length and both changes of the clocks. */
const HORIZON = 400 * DAY;

export function closuresOf(freezes: Freeze[]): Closure[] {
  return freezes.map(({ from, through, timezone, reason }) => ({
    start: momentOf(Date.parse(`${from}T00:00Z`), timezone),
    end: momentOf(Date.parse(`${through}T00:00Z`) + DAY, timezone),
    ...(reason !== undefined && { reason }),
  }));
}

/** The open stretches between two moments, in order. Windows that touch or overlap are one opening. */
export function openings({ windows, closures }: Calendar, from: number, to: number): Span[] {
  return unfrozen(closures, from, to).flatMap((stretch) => [...windowSpans(windows, stretch)]);
}

/** Whether work that takes `need` may start now, which it may only if it ends inside the same opening. */
export function admit({ windows, closures }: Calendar, now: number, need: Millis): Admission {
  const next = firstFit(windows, unfrozen(closures, now, Infinity), need);
  if (next?.start === now) return { kind: 'open', ...(next.end < Infinity && { closesAt: next.end }) };

  const butForFreezes = closures.length > 0 ? firstFit(windows, [{ start: now, end: Infinity }], need) : next;
  const endless = closures.find(({ end }) => end === Infinity);
  if (!next && !(butForFreezes && endless)) return { kind: 'never', longest: longestOpening(windows, now) };

  const freeze = next ? freezeInTheWay(closures, now, butForFreezes?.start === now ? need : 0) : endless;
  return {
    kind: 'wait',
    cause: freeze ? 'freeze' : 'window',
    ...(next && { until: next.start }),
    ...(freeze?.reason !== undefined && { reason: freeze.reason }),
  };
}

function unfrozen(closures: Closure[], from: number, to: number): Span[] {
  const stretches: Span[] = [];
  let start = from;
  for (const closure of closures.filter(lasts).sort((a, b) => a.start - b.start)) {
    stretches.push({ start, end: Math.min(closure.start, to) });
    start = Math.max(start, closure.end);
  }
  return [...stretches, { start, end: to }].filter(lasts);
}

function lasts({ start, end }: Span): boolean {
  return start < end;
}

function firstFit(windows: MaintenanceWindow[], stretches: Span[], need: Millis): Span | undefined {
  for (const stretch of stretches) {
    const horizon = Math.min(stretch.end, stretch.start + HORIZON);
    for (const { start, end } of windowSpans(windows, { start: stretch.start, end: horizon })) {
      // Windows that leave no gap in all that time never close.
      const fit = start === stretch.start && end === horizon ? stretch : { start, end };
      if (fit.end - fit.start >= need) return fit;
    }
  }
  return undefined;
}

/** Of the freezes that hold now or begin within `need`, the one that ends last. */
function freezeInTheWay(closures: Closure[], now: number, need: Millis): Closure | undefined {
  const inTheWay = closures.filter(lasts).filter(({ start, end }) => now < end && (start <= now || start < now + need));
  return inTheWay.sort((a, b) => b.end - a.end)[0];
}

function longestOpening(windows: MaintenanceWindow[], now: number): Millis {
  const spans = [...windowSpans(windows, { start: now, end: now + HORIZON })];
  return Math.max(0, ...spans.map(({ start, end }) => end - start));
}
