import { Temporal } from 'temporal-polyfill';
import { didYouMean } from '../text.js';

/**
 * An IANA zone's name in its proper case. Offsets and abbreviations are refused: they ignore daylight saving, or mean
 * something unexpected (to Node, BST is Bangladesh).
 */
export function zoneNamed(name: string): string | undefined {
  if (!/^(UTC|GMT|.+\/.+)$/i.test(name)) return undefined;
  try {
    return new Temporal.ZonedDateTime(0n, name).timeZoneId;
  } catch {
    return undefined;
  }
}

export function suggestZone(typed: string): string {
  const zones = Intl.supportedValuesOf('timeZone');
  const city = zones.find((zone) => zone.toLowerCase().endsWith(`/${typed.toLowerCase().replaceAll(' ', '_')}`));
  return didYouMean(city ?? typed.slice(0, 100), zones) || ' Use an IANA name, such as Europe/Zurich or UTC.';
}
