import { HOUR, MINUTE } from '../../core/duration.js';

const timeOfDay = (time: number) => new Date(time).toISOString().slice(11, 16);

/** A daily window. Its ends are rounded down to the minute. */
export function windowBetween(start: number, end: number) {
  return { start: timeOfDay(start), end: timeOfDay(end), timezone: 'UTC' };
}

export function closedWindow() {
  return windowBetween(Date.now() + 6 * HOUR, Date.now() + 7 * HOUR);
}

export function windowClosingIn(minutes: number) {
  return windowBetween(Date.now() - HOUR, Date.now() + minutes * MINUTE);
}
