import iconv from 'iconv-lite';
import { UsageError } from '../errors.js';

export const MAX_FLEET_BYTES: number = 1024 * 1024;

/** The text of a file in UTF-8 or UTF-16, with or without a byte order mark, and with any kind of line end. */
export function decode(bytes: Uint8Array, file: string): string {
  if (bytes.length > MAX_FLEET_BYTES) {
    throw new UsageError(`${file}:1:1  the file is larger than 1 MiB. Check that this is the fleet file.`);
  }
  const encoding = bytes.subarray(0, 4).includes(0) ? 'utf-16' : 'utf-8';
  const text = iconv.decode(Buffer.from(bytes), encoding).replace(/\r\n?/g, '\n');
  const unreadable = text.search(/[\0\uFFFD]/);
  if (unreadable < 0) return text;
  const lines = text.slice(0, unreadable + 1).split('\n');
  const place = `${file}:${lines.length}:${lines.at(-1)?.length}`;
  throw new UsageError(`${place}  this is not UTF-8 or UTF-16 text. Save the file as UTF-8.`);
}
