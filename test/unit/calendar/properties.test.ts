// The oracle reads a wall clock every quarter of an hour, and shares no code or library with the calendar.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { admit, closuresOf, openings, type Span } from '../../../core/calendar/index.js';
import { DAY, MINUTE } from '../../../core/duration.js';
import type { Freeze, MaintenanceWindow, Weekday } from '../../../core/fleet/model.js';

const TICK = 15 * MINUTE;
const TICKS = (12 * DAY) / TICK;
const DAYS: Weekday[] = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
/** Clocks that change by an hour, by half an hour and at midnight, and one that lost a whole day. */
const ZONES = ['Europe/Berlin', 'America/Santiago', 'Australia/Lord_Howe', 'Asia/Kathmandu', 'Pacific/Apia'];
const STARTS = ['2027-03-25', '2027-08-28', '2027-09-26', '2027-10-25', '2028-02-22', '2011-12-25'].map(Date.parse);

const clocks = new Map<string, string[]>();

/** For each tick, the latest reading that the zone's clock has shown so far, as `YYYY-MM-DD HH:MM`. */
function readings(timeZone: string, from: number): string[] {
  const known = clocks.get(timeZone + from);
  if (known) return known;
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const latest: string[] = [];
  for (let tick = 0; tick < TICKS; tick++) {
    const [shown, before = ''] = [format.format(from + tick * TICK), latest.at(-1)];
    const wentBack = shown < before;
    latest.push(wentBack ? before : shown);
  }
  clocks.set(timeZone + from, latest);
  return latest;
}

const addDays = (date: string, days: number) => new Date(Date.parse(date) + days * DAY).toISOString().slice(0, 10);

function startsOn({ days, weeks }: MaintenanceWindow, date: string): boolean {
  if (!days.includes(DAYS[new Date(date).getUTCDay()] as Weekday)) return false;
  const inMonth = (away: number) => addDays(date, 7 * away).startsWith(date.slice(0, 7));
  return !weeks || weeks.some((week) => (week === 'last' ? !inMonth(1) : inMonth(1 - week) && !inMonth(-week)));
}

function covers(window: MaintenanceWindow, reading: string): boolean {
  const [date = '', time = ''] = reading.split(' ');
  if (window.start < window.end) return window.start <= time && time < window.end && startsOn(window, date);
  return time >= window.start ? startsOn(window, date) : time < window.end && startsOn(window, addDays(date, -1));
}

function oracle(windows: MaintenanceWindow[], freezes: Freeze[], from: number): Span[] {
  const spans: Span[] = [];
  for (let tick = 0; tick < TICKS; tick++) {
    const clock = ({ timezone }: { timezone: string }) => readings(timezone, from)[tick] ?? '';
    const frozen = freezes.some((freeze) => freeze.from <= clock(freeze) && clock(freeze) < `${freeze.through}~`);
    if (frozen || (windows.length > 0 && !windows.some((window) => covers(window, clock(window))))) continue;
    const [start, last] = [from + tick * TICK, spans.at(-1)];
    if (last?.end === start) last.end += TICK;
    else spans.push({ start, end: start + TICK });
  }
  return spans;
}

const timezone = fc.constantFrom(...ZONES);
/** Half of the times lie in the small hours, when clocks change. */
const time = fc.oneof(fc.nat(95), fc.nat(14)).map((tick) => new Date(tick * TICK).toISOString().slice(11, 16));
const window = fc.record(
  {
    days: fc.subarray(DAYS, { minLength: 1 }),
    weeks: fc.subarray([1, 2, 3, 4, 5, 'last'] as NonNullable<MaintenanceWindow['weeks']>, { minLength: 1 }),
    start: time,
    end: time,
    timezone,
  },
  { requiredKeys: ['days', 'start', 'end', 'timezone'] },
);
const scenario = fc.constantFrom(...STARTS).chain((from) => {
  const freeze = fc.tuple(fc.integer({ min: -2, max: 11 }), fc.nat(2), timezone).map(([day, length, timezone]) => {
    const first = addDays(new Date(from).toISOString(), day);
    return { from: first, through: addDays(first, length), timezone };
  });
  const [windows, freezes] = [fc.array(window, { maxLength: 3 }), fc.array(freeze, { maxLength: 2 })];
  return fc.record({ from: fc.constant(from), windows, freezes });
});

test('openings are the times at which a wall clock shows a window and no freeze', () => {
  const property = fc.property(scenario, ({ from, windows, freezes }) => {
    const calendar = { windows, closures: closuresOf(freezes) };
    expect(openings(calendar, from, from + TICKS * TICK)).toEqual(oracle(windows, freezes, from));
  });
  fc.assert(property, { seed: 24, numRuns: 300 });
});

test('a node is admitted at the first moment from which the clock stays open for long enough', () => {
  const property = fc.property(scenario, fc.nat(5 * DAY), fc.nat(48), ({ from, windows, freezes }, elapsed, ticks) => {
    const [now, need, edge] = [from + elapsed, ticks * TICK, from + TICKS * TICK];
    const ahead = oracle(windows, freezes, from).map(({ start, end }) => ({ start: Math.max(start, now), end }));
    const fit = ahead.find(({ start, end }) => end > start && end - start >= need);
    const admission = admit({ windows, closures: closuresOf(freezes) }, now, need);
    if (admission.kind === 'open') {
      expect(fit).toEqual({ start: now, end: Math.min(admission.closesAt ?? edge, edge) });
    } else if (admission.kind === 'never') {
      expect(fit).toBeUndefined();
      expect(admission.longest).toBeLessThan(need);
    } else {
      expect(admission.until).toBeGreaterThan(fit ? now : edge - need - 1);
      if (fit) expect(admission.until).toBe(fit.start);
    }
  });
  fc.assert(property, { seed: 25, numRuns: 200 });
});
