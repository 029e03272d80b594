// What lists every node travels through Temporal compressed: at 5,000 nodes its JSON is over a megabyte.
import { createHash } from 'node:crypto';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { Reading, Snapshot } from '../../core/inventory/model.js';

/** The default, 11, would block the worker for seconds. */
const QUALITY = { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } };

export function pack(value: object): string {
  return brotliCompressSync(JSON.stringify(value), QUALITY).toString('base64');
}

export function unpack<Value = Snapshot>(packed: string): Value {
  return JSON.parse(brotliDecompressSync(Buffer.from(packed, 'base64')).toString());
}

/** The same for equal readings, in whatever order their parts were listed. */
export function digestOf({ controlPlane, nodes, addOns, probes }: Reading): string {
  const parts = [nodes, addOns, probes].map(
    (part) => part && Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)),
  );
  return createHash('sha256')
    .update(JSON.stringify([controlPlane, parts]))
    .digest('hex');
}
