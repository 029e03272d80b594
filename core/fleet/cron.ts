// Temporal's dialect of cron. General cron libraries differ from it: they read a sixth field as seconds, not as the
// year, and accept L, W and #.
import { parseDuration } from '../duration.js';
import { quote } from './problems.js';

interface Field {
  label: string;
  min: number;
  max: number;
  /** In order from `min`. */
  names?: string[];
  shortestName?: number;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ');
const DAY: Field = { label: 'day of the month', min: 1, max: 31 };
const MONTH: Field = { label: 'month', min: 1, max: 12, names: MONTHS, shortestName: 3 };
const FIELDS: Field[] = [
  { label: 'second', min: 0, max: 59 },
  { label: 'minute', min: 0, max: 59 },
  { label: 'hour', min: 0, max: 23 },
  DAY,
  MONTH,
  { label: 'day of the week', min: 0, max: 7, names: WEEKDAYS, shortestName: 2 },
  { label: 'year', min: 2000, max: 2100 },
];
const MONTH_LENGTHS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const SPELLED_OUT: Record<string, string> = {
  ...{ '@yearly': '0 0 1 1 *', '@annually': '0 0 1 1 *', '@monthly': '0 0 1 * *', '@weekly': '0 0 * * 0' },
  ...{ '@daily': '0 0 * * *', '@midnight': '0 0 * * *', '@hourly': '0 * * * *' },
};
const INTERVAL = /^@every (\d+[smhd])(?:\/(\d+[smhd]))?$/;

/** Why Temporal would refuse this expression, misread it or never fire it. */
export function cronFault(expression: string): string | undefined {
  if (/^(CRON_)?TZ=/.test(expression)) return 'the time zone belongs in the timezone key.';
  if (/\S#/.test(expression)) return '"#" starts a comment. For the second Tuesday, write "0 9 8-14 * tue".';
  const text = expression.replace(/#.*/s, '').trim();
  if (Object.hasOwn(SPELLED_OUT, text)) return undefined;
  const [every, phase = 0] =
    INTERVAL.exec(text)
      ?.slice(1)
      .map((part = '0') => parseDuration(part)) ?? [];
  if (every) return phase < every ? undefined : 'the offset after "/" must be shorter than the interval.';
  if (text.startsWith('@')) return `${quote(text)} is unknown. Use @hourly, @daily, @weekly, @monthly or "@every 12h".`;
  const given = text.split(/\s+/);
  if (given.length < 5 || given.length > 7) return 'expected five fields, as in "0 9 1 * *" (minute first).';
  const parts = given.length === 7 ? given : ['0', ...given, '*'];
  const values = FIELDS.map((field, index) => valuesOf(parts[index] ?? '', field));
  const bad = FIELDS.find((_, index) => !values[index]);
  if (bad) {
    const hint = `Use *, or numbers, rising ranges and steps within ${bad.min}-${bad.max}.`;
    return `${quote(parts[FIELDS.indexOf(bad)] ?? '')} is not valid as the ${bad.label}. ${hint}`;
  }
  const firstDay = Math.min(...(values[FIELDS.indexOf(DAY)] ?? []));
  const fires = values[FIELDS.indexOf(MONTH)]?.some((month) => firstDay <= (MONTH_LENGTHS[month - 1] ?? 0));
  return fires ? undefined : `it would never fire, as none of its months has a day ${firstDay}.`;
}

/** Whether a sound expression names this second. As in Temporal, both the day of the month and of the week must fit. */
export function firesAt(expression: string, timeZone: string, at: number): boolean {
  const text = expression.replace(/#.*/s, '').trim();
  const [, every, phase = '0'] = INTERVAL.exec(text) ?? [];
  if (every) return at % (parseDuration(every) ?? 0) === parseDuration(phase);
  const given = (SPELLED_OUT[text] ?? text).split(/\s+/);
  const parts = given.length === 7 ? given : ['0', ...given, '*'];
  // The wall clock there, read as if it were UTC.
  const wall = new Date(`${new Date(at).toLocaleString('sv-SE', { timeZone }).replace(' ', 'T')}Z`);
  const time = [wall.getUTCSeconds(), wall.getUTCMinutes(), wall.getUTCHours()];
  const values = [...time, wall.getUTCDate(), wall.getUTCMonth() + 1, wall.getUTCDay(), wall.getUTCFullYear()];
  return FIELDS.every((field, index) =>
    valuesOf(parts[index] ?? '', field)?.some(
      (value) => (field.names === WEEKDAYS ? value % 7 : value) === values[index],
    ),
  );
}

function valuesOf(text: string, field: Field): number[] | undefined {
  const values = new Set<number>();
  for (const part of text.split(',')) {
    const match = /^(?:\*|(\w+)(?:-(\w+))?)(?:\/(0*[1-9]\d*))?$/.exec(part);
    if (!match) return undefined;
    const [, first, last, step] = match;
    const start = first ? numberOf(first, field) : field.min;
    const openEnd = first && !step ? start : field.max;
    const end = last ? numberOf(last, field) : openEnd;
    if (!(field.min <= start && start <= end && end <= field.max)) return undefined;
    for (let value = start; value <= end; value += Number(step ?? 1)) values.add(value);
  }
  return [...values];
}

function numberOf(text: string, { names = [], shortestName = 0, min }: Field): number {
  if (/^\d+$/.test(text)) return Number(text);
  const index = names.findIndex((name) => name.startsWith(text.toLowerCase()));
  return index >= 0 && text.length >= shortestName ? min + index : Number.NaN;
}
