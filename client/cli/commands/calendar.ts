import { calendarOf } from '../../../core/admission.js';
import { openings, parseMoment } from '../../../core/calendar/index.js';
import { DAY, formatDuration, timestamp } from '../../../core/duration.js';
import type { Cluster } from '../../../core/fleet/model.js';
import { clusterNamed } from '../../../core/run/stages.js';
import { count } from '../../../core/text.js';
import { readFreezes } from '../../clusters/freezes.js';
import { loadScope } from '../../scope.js';
import type { Options } from '../flags.js';
import { show, table, warnOfFailures } from '../output.js';

export async function calendar(options: Options & { from: string; days: number }): Promise<void> {
  const { days } = options;
  const from = parseMoment(options.from, Date.now());
  const scope = loadScope(options);
  const { found: adHoc, failures } = await readFreezes(scope);
  warnOfFailures(failures, 'its ad-hoc freezes are not known');
  const clusters = scope.clusters.map((name) => {
    const open = openings(calendarOf(clusterNamed(scope.fleet, name), adHoc.get(name) ?? []), from, from + days * DAY);
    const times = open.map(({ start, end }) => ({ start: timestamp(start), end: timestamp(end) }));
    return { name, openings: times, adHocFreezesRead: adHoc.has(name) };
  });
  show(options, { clusters }, () =>
    clusters.flatMap(({ name, openings }) => render(clusterNamed(scope.fleet, name), openings, days)),
  );
}

function render({ name, windows }: Cluster, open: { start: string; end: string }[], days: number): string[] {
  const timeZone = windows[0]?.timezone ?? 'UTC';
  const weekday = new Intl.DateTimeFormat('en', { timeZone, weekday: 'short' });
  // Swedish conventions give year-month-day and a 24-hour clock.
  const dateAndTime = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const local = (time: string) => `${weekday.format(new Date(time))} ${dateAndTime.format(new Date(time))}`;
  const lengthOf = ({ start, end }: (typeof open)[number]) => Date.parse(end) - Date.parse(start);
  if (open.some((opening) => lengthOf(opening) === days * DAY)) return [name, '  Open throughout.'];
  const rows = open.map((each) => [`${local(each.start)} to ${local(each.end)}`, formatDuration(lengthOf(each))]);
  const none = `No opening within ${count(days, 'day')}. See slipway freeze list, or look further with --days.`;
  return [`${name} (${timeZone})`, ...table(rows.length > 0 ? rows : [[none]], '  ')];
}
