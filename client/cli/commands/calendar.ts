import { calendarOf } from '../../../core/admission.js';
import { openings, parseMoment } from '../../../core/calendar/index.js';
import { DAY, formatDuration, timestamp } from '../../../core/duration.js';
import { UsageError } from '../../../core/errors.js';
import type { Cluster } from '../../../core/fleet/model.js';
import { clusterNamed } from '../../../core/run/stages.js';
import { count } from '../../../core/text.js';
import { EXIT, type ExitCode } from '../exit.js';
import { loadScope } from '../fleet.js';
import type { FleetOptions, OutputOptions } from '../options.js';
import { show, table } from '../output.js';
import { readAdHocFreezes } from './freeze.js';

const MOST_DAYS = 3660;

export async function calendar(
  options: FleetOptions & OutputOptions & { from: string; days: string },
): Promise<ExitCode> {
  const from = parseMoment(options.from, Date.now());
  const days = Number(options.days);
  if (!Number.isInteger(days) || days < 1 || days > MOST_DAYS) {
    throw new UsageError(`--days: "${options.days}" is not a whole number from 1 to ${MOST_DAYS}.`);
  }
  const scope = loadScope(options);
  const adHoc = await readAdHocFreezes(scope);
  const clusters = scope.clusters.map((name) => {
    const open = openings(calendarOf(clusterNamed(scope.fleet, name), adHoc.get(name) ?? []), from, from + days * DAY);
    const times = open.map(({ start, end }) => ({ start: timestamp(start), end: timestamp(end) }));
    return { name, openings: times, adHocFreezesRead: adHoc.has(name) };
  });
  show(options, { clusters }, () =>
    clusters.flatMap(({ name, openings }) => render(clusterNamed(scope.fleet, name), openings, days)),
  );
  return EXIT.done;
}

function render({ name, windows }: Cluster, open: { start: string; end: string }[], days: number): string[] {
  const timeZone = windows[0]?.timezone ?? 'UTC';
  const weekday = new Intl.DateTimeFormat('en', { timeZone, weekday: 'short' });
  // Swedish conventions give year-month-day and a 24-hour clock.
  const dateAndTime = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const local = (time: string) => `${weekday.format(new Date(time))} ${dateAndTime.format(new Date(time))}`;
  const rows = open.map(({ start, end }) => [
    `${local(start)} to ${local(end)}`,
    formatDuration(Date.parse(end) - Date.parse(start)),
  ]);
  const isAlwaysOpen = open.some(({ start, end }) => Date.parse(end) - Date.parse(start) === days * DAY);
  if (isAlwaysOpen) return [name, `  Open throughout.`];
  return [
    `${name} (${timeZone})`,
    ...(rows.length > 0
      ? table(rows, '  ')
      : [`  No opening within ${count(days, 'day')}. See slipway freeze list, or look further with --days.`]),
  ];
}
