import { type Timestamp, timestamp } from '../../../core/duration.js';
import type { Forecast } from '../../../core/forecast/index.js';
import { table } from '../output.js';
import { elapsed } from './time.js';

const WEEKDAY = new Intl.DateTimeFormat('en', { weekday: 'short', timeZone: 'UTC' });

/** `condition` goes on from "if". */
export function renderForecast({ endsAt, stages }: Forecast, condition = 'nothing fails'): string[] {
  const rows = stages.map(({ name, startsAt, nodesEndAt, endsAt, notes }) => {
    const soak = nodesEndAt && endsAt && endsAt > nodesEndAt ? [`Its soak starts ${minute(nodesEndAt)}.`] : [];
    return [name, minute(startsAt), minute(endsAt), [...notes, ...soak].join(' ')];
  });
  const end = endsAt && `it ends ${minute(endsAt)}, in about ${elapsed(timestamp(), endsAt)}, if ${condition}`;
  return [`Forecast: ${end ?? 'its end cannot be told'}.`, ...table([['STAGE', 'STARTS', 'ENDS'], ...rows], '  ')];
}

function minute(time: Timestamp | null): string {
  return time ? `${WEEKDAY.format(new Date(time))} ${time.slice(0, 16).replace('T', ' ')}Z` : 'unknown';
}
