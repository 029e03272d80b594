export type Millis = number;

/** A moment, as ISO 8601 in UTC. */
export type Timestamp = string;

export const SECOND: Millis = 1000;
export const MINUTE: Millis = 60 * SECOND;
export const HOUR: Millis = 60 * MINUTE;
export const DAY: Millis = 24 * HOUR;

/** How far apart two machines' clocks may be, where a time from one is compared with a time from the other. */
export const CLOCK_SKEW: Millis = MINUTE;

const UNITS = new Map([
  ['d', DAY],
  ['h', HOUR],
  ['m', MINUTE],
  ['s', SECOND],
  ['ms', 1],
]);
const PART = /(\d+(?:\.\d+)?)\s*(ms|d|h|m|s)\s*/g;

/** Reads `90s`, `1h30m` or `1.5d`. A bare number other than 0 is refused, since its unit would be a guess. */
export function parseDuration(text: string): Millis | undefined {
  const trimmed = text.trim();
  if (trimmed === '0') return 0;
  if (trimmed === '' || trimmed.replace(PART, '') !== '') return undefined;
  const parts = [...trimmed.matchAll(PART)].map(([, count, unit = '']) => Number(count) * (UNITS.get(unit) ?? 0));
  return Math.round(parts.reduce((sum, part) => sum + part, 0));
}

/** Writes a duration for people, in at most two units. */
export function formatDuration(duration: Millis): string {
  if (duration > 0 && duration < SECOND) return `${Math.round(duration)}ms`;
  let rest = Math.round(duration / SECOND) * SECOND;
  const counts = [...UNITS].map(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest -= count * size;
    return count > 0 ? `${count}${unit}` : '';
  });
  const first = counts.findIndex(Boolean);
  return duration <= 0 ? '0s' : counts.slice(first, first + 2).join('');
}

export function timestamp(epoch: number = Date.now()): Timestamp {
  return new Date(epoch).toISOString();
}
