import { afterEach, describe, expect, test, vi } from 'vitest';
import { admit, type Calendar, closuresOf, openings, parseMoment } from '../../../core/calendar/index.js';
import { HOUR, MINUTE } from '../../../core/duration.js';
import { UsageError } from '../../../core/errors.js';
import type { MaintenanceWindow, Weekday } from '../../../core/fleet/model.js';

const EVERY_DAY: Weekday[] = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];
const utc = (time: string) => Date.parse(`${time}Z`);
const short = (moment: number) => new Date(moment).toISOString().slice(5, 16);
const closure = (start: string, end: string | undefined, reason: string) => ({
  start: utc(start),
  end: end ? utc(end) : Infinity,
  reason,
});

function window(start: string, end: string, rest: Partial<MaintenanceWindow> = {}): MaintenanceWindow {
  return { days: EVERY_DAY, start, end, timezone: 'UTC', ...rest };
}

function listed(windows: MaintenanceWindow[], from: string, to: string): string[] {
  const spans = openings({ windows, closures: [] }, Date.parse(from), Date.parse(to));
  return spans.map(({ start, end }) => `${short(start)} ${short(end)}`);
}

describe('openings', () => {
  test('of windows that touch or overlap are one', () => {
    const windows = [window('10:00', '12:00'), window('08:00', '10:00'), window('10:30', '11:00')];
    expect(listed(windows, '2027-01-01', '2027-01-02')).toEqual(['01-01T08:00 01-01T12:00']);
  });

  test('fall on the second and the last Tuesday when asked', () => {
    const windows = [window('09:00', '10:00', { days: ['tue'], weeks: [2, 'last'] })];
    const days = listed(windows, '2027-02-01', '2027-04-01').map((span) => span.slice(0, 5));
    expect(days).toEqual(['02-09', '02-23', '03-09', '03-30']);
  });

  test.each([
    ['a skipped start is the moment of the jump', '2027-03-28', '02:30', '05:00', ['03-28T01:00 03-28T03:00']],
    ['a skipped end is the moment of the jump', '2027-03-28', '01:00', '02:30', ['03-28T00:00 03-28T01:00']],
    ['a window inside the skipped hour does not open', '2027-03-28', '02:10', '02:50', []],
    ['a repeated start is its first pass', '2027-10-31', '02:30', '05:00', ['10-31T00:30 10-31T04:00']],
    ['a window inside the repeated hour opens once', '2027-10-31', '02:10', '02:50', ['10-31T00:10 10-31T00:50']],
  ])('across daylight saving: %s', (_, day, start, end, expected) => {
    expect(listed([window(start, end, { timezone: 'Europe/Berlin' })], day, `${day}T12:00Z`)).toEqual(expected);
  });

  test('stop for both dates of a freeze, in its own zone', () => {
    const closures = closuresOf([{ from: '2026-12-20', through: '2027-01-04', timezone: 'Europe/Zurich' }]);
    expect(openings({ windows: [], closures }, utc('2026-12-01T00:00'), utc('2027-02-01T00:00'))).toEqual([
      { start: utc('2026-12-01T00:00'), end: utc('2026-12-19T23:00') },
      { start: utc('2027-01-04T23:00'), end: utc('2027-02-01T00:00') },
    ]);
  });
});

describe('a node of one hour, with a window from Friday 22:00 to 04:00,', () => {
  const windows = [window('22:00', '04:00', { days: ['fri'] })];
  const [thisFriday, nextFriday] = [utc('2027-01-08T22:00'), utc('2027-01-15T22:00')];
  const open = { kind: 'open', closesAt: utc('2027-01-09T04:00') };
  const sale = closure('2027-01-08T23:00', '2027-01-12T00:00', 'sale');
  const incident = closure('2027-01-08T12:00', undefined, 'incident');
  const frozen = { kind: 'wait', cause: 'freeze', until: nextFriday, reason: 'sale' };

  test.each<[string, string, Calendar['closures'], object]>([
    ['starts on Saturday at 01:00', '09T01:00', [], open],
    ['starts as the window opens', '08T22:00', [], open],
    ['starts when it would end as the window closes', '09T03:00', [], open],
    ['waits on Friday at 01:00', '08T01:00', [], { kind: 'wait', cause: 'window', until: thisFriday }],
    ['waits when it would overrun', '09T03:01', [], { kind: 'wait', cause: 'window', until: nextFriday }],
    ['starts when it ends before a freeze', '08T22:00', [sale], { kind: 'open', closesAt: sale.start }],
    ['waits when it would run into a freeze', '08T22:01', [sale], frozen],
    ['waits past a freeze for the next window', '10T00:00', [sale], frozen],
    [
      'waits with no date behind an endless freeze',
      '08T01:00',
      [incident],
      { kind: 'wait', cause: 'freeze', reason: 'incident' },
    ],
    [
      'waits out a freeze of several years',
      '09T01:00',
      [closure('2027-01-01T00:00', '2030-01-01T00:00', 'sale')],
      { ...frozen, until: utc('2030-01-04T22:00') },
    ],
  ])('%s', (_, now, closures, expected) => {
    expect(admit({ windows, closures }, utc(`2027-01-${now}`), HOUR)).toStrictEqual(expected);
  });
});

test('a node that no window can hold is told so, freeze or not', () => {
  const windows = [window('01:00', '01:30'), window('12:00', '12:45', { days: ['mon'], weeks: [5] })];
  for (const closures of [[], [{ start: 0, end: Infinity }]]) {
    expect(admit({ windows, closures }, utc('2027-01-01T01:10'), HOUR)).toEqual({
      kind: 'never',
      longest: 45 * MINUTE,
    });
  }
});

test('no windows, or windows without a gap, never close', () => {
  for (const windows of [[], [window('00:00', '00:00', { timezone: 'Europe/Berlin' })]]) {
    expect(admit({ windows, closures: [] }, utc('2027-01-01T12:00'), 100 * HOUR)).toStrictEqual({ kind: 'open' });
  }
});

describe('a moment on the command line', () => {
  const now = utc('2027-01-01T12:00');
  afterEach(() => vi.unstubAllEnvs());

  test.each([
    ['now', '2027-01-01T12:00'],
    ['1d12h', '2027-01-03T00:00'],
    ['-90m', '2027-01-01T10:30'],
    ['2027-03-01', '2027-03-01T00:00'],
    ['2027-03-01 09:00', '2027-03-01T09:00'],
    ['2027-03-01T09:00:00.000Z', '2027-03-01T09:00'],
    ['2027-03-01T09:00+0530', '2027-03-01T03:30'],
    ['2027-03-01[Europe/Zurich]', '2027-02-28T23:00'],
    ['2027-03-28T02:30[Europe/Berlin]', '2027-03-28T01:00'],
    ['2027-10-31T02:30[Europe/Berlin]', '2027-10-31T00:30'],
    ['2027-10-31T02:30+01:00[Europe/Berlin]', '2027-10-31T01:30'],
  ])('%s is %s UTC, whatever the zone of the host', (text, expected) => {
    vi.stubEnv('TZ', 'Pacific/Chatham');
    expect(parseMoment(text, now)).toBe(utc(expected));
  });

  test.each([
    '',
    '15',
    'tomorrow',
    '01/02/2027',
    '2027-02-30',
    '2027-03-01T25:00',
    '2027-03-01T09:00[Mars/Base]',
    '2027-03-01T09:00+05:00[Europe/Berlin]',
    '99999999d',
  ])('"%s" is refused', (text) => {
    expect(() => parseMoment(text, now)).toThrow(UsageError);
  });
});
