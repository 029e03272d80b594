import { parseMoment } from '../../core/calendar/index.js';
import { parseDuration, type Timestamp, timestamp } from '../../core/duration.js';
import { UsageError } from '../../core/errors.js';

/** Reads `--since`, where a bare duration looks back, as it does for kubectl. */
export function parseSince(text: string | undefined, now: number = Date.now()): Timestamp | undefined {
  if (text === undefined) return undefined;
  const ago = parseDuration(text);
  try {
    return timestamp(ago === undefined ? parseMoment(text, now) : Math.max(0, now - ago));
  } catch {
    throw new UsageError(`--since: "${text}" is not a time. Write 36h, 7d, 2027-03-01 or 2027-03-01T09:00+01:00.`);
  }
}
