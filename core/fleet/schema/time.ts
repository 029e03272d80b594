import * as z from 'zod';
import { suggestZone, zoneNamed } from '../../calendar/zone.js';
import { cronFault } from '../cron.js';
import { quote, suggest } from '../problems.js';
import { faultless, refuse, type Schema, scalar, section, someOf, text } from './values.js';

const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;
const DAY_NAMES = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const WEEKS = [1, 2, 3, 4, 5, 'last'] as const;

export const timezone: Schema<string> = scalar(
  (given) => zoneNamed(given) ?? refuse(`${quote(given)} is not a time zone.${suggestZone(given)}`),
).describe('An IANA time zone, such as Europe/Zurich.');

export const cron: Schema<string> = text.check(faultless(cronFault));

type Weekday = (typeof WEEKDAYS)[number];

function dayNumber(given: string): number {
  const number = DAY_NAMES.findIndex((day) => given.length >= 3 && day.startsWith(given.toLowerCase()));
  if (number >= 0) return number;
  return refuse(`${quote(given)} is not a day of the week.${suggest(given, given.length > 4 ? DAY_NAMES : WEEKDAYS)}`);
}

/** A day, or a range of days, which may run over the weekend. */
function readDays(given: string): Weekday[] {
  const [first = 0, last = first, ...more] = given.split(/\s*[-–]\s*/).map(dayNumber);
  if (more.length > 0) refuse(`${quote(given)} is not a range of days. Write it as mon-fri.`);
  return [...WEEKDAYS, ...WEEKDAYS].slice(first, (last < first ? last + 7 : last) + 1);
}

const days = someOf(
  scalar((given) => given.split(/\s*,\s*/).flatMap(readDays), { examples: [...WEEKDAYS, 'mon-fri'] }),
).transform((all) => [...new Set(all.flat())]);

const week = scalar(
  (given) =>
    WEEKS.find((each) => String(each) === given.toLowerCase()) ??
    refuse(`${quote(given)} is not a week of the month. Use 1 to 5, or last.`),
  { type: ['integer', 'string'], enum: WEEKS },
);

function readTime(given: string): string {
  const match = /^([01]?\d|2[0-3]):([0-5]\d)(?::00)?$/.exec(given);
  if (match) return `${match[1]?.padStart(2, '0')}:${match[2]}`;
  const hint = given === '24:00' ? 'Start at "00:00" on the next day.' : 'Use the 24-hour clock, as in "22:30".';
  return refuse(`${quote(given)} is not a time of day. ${hint}`);
}

const date = scalar((given) => {
  if (!/^\d{4}-\d\d-\d\d$/.test(given)) refuse(`${quote(given)} is not a date. Write it as YYYY-MM-DD.`);
  if (z.iso.date().safeParse(given).success) return given;
  return refuse(`${quote(given)} is not in the calendar. Check the month and the day.`);
});

export const window = section({
  days: days.prefault('mon-sun').describe('The days on which the window starts: sat, mon-fri, or a list of those.'),
  weeks: someOf(week).optional().describe('Which of those days in each month: 2 with tue is the second Tuesday.'),
  start: scalar(readTime).describe('HH:MM on the 24-hour clock.'),
  end: scalar((given) => readTime(given === '24:00' ? '00:00' : given)).describe(
    'HH:MM. An end at or before the start lies on the next day.',
  ),
  timezone,
});

export const freeze = section({
  from: date.describe('The first frozen day, as YYYY-MM-DD.'),
  through: date.describe('The last frozen day, as YYYY-MM-DD.'),
  timezone,
  reason: text.optional().describe('Shown to whoever waits for the freeze.'),
}).refine(({ from, through }) => from <= through, {
  path: ['through'],
  error: 'the freeze ends before it starts. Check the year.',
});
