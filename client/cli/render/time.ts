import { DAY, formatDuration, type Millis, type Timestamp, timestamp } from '../../../core/duration.js';
import type { Wait } from '../../../core/run/request.js';

/** In UTC, and with the date only where it is not today. */
export function clock(time: Timestamp, now: number = Date.now()): string {
  const isToday = Math.floor(Date.parse(time) / DAY) === Math.floor(now / DAY);
  return `${isToday ? time.slice(11, 19) : time.slice(0, 16).replace('T', ' ')}Z`;
}

export function elapsed(since: Timestamp, until?: Timestamp): string {
  const time = (until ? Date.parse(until) : Date.now()) - Date.parse(since);
  return formatDuration(time < 1000 ? 0 : time);
}

/** A wait whose end is known, such as a soak or a closed window. */
export function renderWait({ on, since, until }: Wait): string {
  const end = until ? `, until ${clock(until)}; ${elapsed(timestamp(), until)} left` : '';
  return `waiting for ${on} (since ${clock(since)}${end})`;
}

/** A step's wait, whose `until` is a time-out rather than a forecast. */
export function renderStepWait({ on, since, until }: Wait): string {
  return `waiting for ${on} (since ${clock(since)}${until ? `, until ${clock(until)} at most` : ''})`;
}

export function hasLasted({ since }: Wait, time: Millis): boolean {
  return Date.now() - Date.parse(since) > time;
}
