import { Temporal } from 'temporal-polyfill';
import { parseDuration } from '../duration.js';
import { UsageError } from '../errors.js';
import { plainText } from '../text.js';
import { momentOf, suggestZone, zoneNamed } from './zone.js';

const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?(?:\[(.+)\])?$/i;
const LATEST = Date.UTC(10000, 0);
const FORMS = 'Write 2027-03-01T09:00+01:00, 2027-03-01T09:00[Europe/Zurich], 2027-03-01 (UTC), or 36h (from now).';

/**
 * Reads a moment from the command line: `now`, a duration from now (`36h`, `-2d`), or ISO 8601. A date means its first
 * moment. With no offset and no `[Zone]` the time is in UTC, so a command means the same on every host.
 */
export function parseMoment(text: string, now: number): number {
  const given = text.trim();
  const moment = fromNow(given, now) ?? fromIso(given);
  if (moment >= 0 && moment < LATEST) return moment;
  throw notAMoment(given, 'Give one between the years 1970 and 9999.');
}

function fromNow(text: string, now: number): number | undefined {
  if (text.toLowerCase() === 'now') return now;
  const duration = parseDuration(text.replace(/^[+-]/, ''));
  if (duration === undefined) return undefined;
  return text.startsWith('-') ? now - duration : now + duration;
}

function fromIso(text: string): number {
  const [, date, time = '00:00', offset, named] = ISO_8601.exec(text) ?? [];
  if (!date) throw notAMoment(text, FORMS);
  const zone = zoneNamed(named ?? 'UTC');
  if (!zone) throw notAMoment(text, `Its zone is unknown.${suggestZone(named ?? '')}`);
  try {
    if (offset && named) return Temporal.ZonedDateTime.from(text).epochMilliseconds;
    const { epochMilliseconds } = Temporal.Instant.from(`${date}T${time}${offset ?? 'Z'}`);
    return offset ? epochMilliseconds : momentOf(epochMilliseconds, zone);
  } catch {
    throw notAMoment(
      text,
      `Check the date and the time${offset && named ? ', and that the zone has that offset' : ''}.`,
    );
  }
}

function notAMoment(text: string, advice: string): UsageError {
  return new UsageError(`"${plainText(text)}" is not a moment. ${advice}`);
}
