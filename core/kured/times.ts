// kured's one window and its period, as windows and a cron line.
import { HOUR, MINUTE, type Millis, parseDuration, SECOND } from '../duration.js';
import type { Weekday } from '../fleet/model.js';
import { refuse } from '../fleet/schema/values.js';

/** Minutes since midnight. */
export interface Hours {
  start: number;
  end: number;
}

export const EVERY_DAY: Weekday[] = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
export const MIDNIGHT: number = 24 * 60;

const DAY_NAMES = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
/** Each firing asks every node through a pod, so the schedule is no more frequent than this first one. */
const STEPS = [15, 20, 30, 60];

export function readDays(written: string): Weekday[] {
  const named = written.split(',').flatMap((part) => {
    const word = part.trim().toLowerCase();
    if (word === '') return [];
    const index = DAY_NAMES.findIndex((day, number) =>
      [day, day.slice(0, 2), day.slice(0, 3), `${number}`].includes(word),
    );
    return EVERY_DAY[index] ?? refuse('it is not a list of days as kured takes them.');
  });
  return named.length > 0 ? EVERY_DAY.filter((day) => named.includes(day)) : refuse('it names no day.');
}

/** In minutes. Seconds are rounded into the window, so that it never grows by more than its very last minute. */
export function readTime(written: string, edge: keyof Hours): number {
  const [, hour, minute = 0, second = 0, half] = /^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?([ap]m)?$/i.exec(written) ?? [];
  if (!(Number(hour) <= (half ? 12 : 23))) refuse('it is not a time of day as kured takes it.');
  const hours = half ? (Number(hour) % 12) + (/^p/i.test(half) ? 12 : 0) : Number(hour);
  const exact = hours * 60 + Number(minute) + Number(second) / 60;
  if (edge === 'start') return Math.min(Math.ceil(exact), MIDNIGHT - 1);
  return exact >= MIDNIGHT - 1 ? MIDNIGHT : Math.floor(exact);
}

export function readDuration(written: string): Millis {
  return parseDuration(written) ?? refuse('it is not a duration.');
}

/** Exact to the second, which `formatDuration` is not. */
export function writeDuration(duration: Millis): string {
  if (duration % HOUR === 0) return `${duration / HOUR}h`;
  return duration % MINUTE === 0 ? `${duration / MINUTE}m` : `${Math.ceil(duration / SECOND)}s`;
}

/**
 * kured asks only whether today is one of its days. So where its hours pass midnight, it has that day's first hours and
 * its last, and not the next morning, as one window of ours would.
 */
export function windowsFor(days: Weekday[], { start, end }: Hours, timezone: string): object[] {
  const isDaily = days.length === EVERY_DAY.length;
  if (isDaily && start === 0 && end === MIDNIGHT) return [];
  const parts =
    start < end || isDaily
      ? [[start, end]]
      : [
          [0, end],
          [start, MIDNIGHT],
        ];
  return parts
    .filter(([from, to]) => from !== to)
    .map(([from = 0, to = 0]) => ({ days, start: clock(from), end: clock(to), timezone }));
}

/** It fires when the window opens, and then once a period while it is open, so that no run waits with an old list. */
export function cronFor(days: Weekday[], { start, end }: Hours, period: Millis): string {
  const step = STEPS.find((minutes) => minutes * MINUTE >= period) ?? 60;
  const minutes = Array.from({ length: 60 / step }, (_, index) => (start % step) + index * step);
  const isOpen = (time: number) => (start < end ? start <= time && time < end : start <= time || time < end);
  const every = Math.max(1, Math.floor(period / HOUR));
  const all = Array.from({ length: 24 }, (_, hour) => hour);
  const hours = all.filter(
    (hour) => isOpen(hour * 60 + (start % 60)) && ((hour + 24 - Math.floor(start / 60)) % 24) % every === 0,
  );
  const numbers = days.map((day) => EVERY_DAY.indexOf(day));
  return [minutes, hours.length === 24 ? '*' : hours, '*', '*', numbers.length === 7 ? '*' : numbers].join(' ');
}

function clock(minutes: number): string {
  return [Math.floor(minutes / 60), minutes % 60].map((part) => String(part).padStart(2, '0')).join(':');
}
