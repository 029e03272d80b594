import { DAY, formatDuration, type Timestamp } from '../../../core/duration.js';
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

export function renderWait({ on, since, until }: Wait): string {
  return `waiting for ${on} (since ${clock(since)}${until ? `, until ${clock(until)}` : ''})`;
}
