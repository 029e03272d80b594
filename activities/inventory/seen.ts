// The versions that a cluster has had, kept in the cluster, where `slipway inventory` finds them without Temporal.

import * as z from 'zod';
import type { Configured } from '../../core/fleet/configured.js';
import type { Seen } from '../../core/inventory/model.js';
import type { ConfigMap } from '../../core/objects/kinds.js';
import type { Kube } from '../../kubernetes/kube.js';
import { pathOf } from '../../kubernetes/paths.js';

const NAME = 'slipway-inventory';
const KEY = 'seen.json';
const seenSchema = z.record(z.string(), z.array(z.string()));

/** Nothing if no watcher has run here, or its record is damaged; the next one then writes it anew. */
export async function readSeen(link: Kube & Configured): Promise<Seen | undefined> {
  const text = (await link.api.find<ConfigMap>(pathIn(link, NAME)))?.data?.[KEY];
  try {
    return seenSchema.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}

export async function writeSeen(link: Kube & Configured, seen: Seen): Promise<void> {
  const data = { [KEY]: JSON.stringify(seen) };
  const stored = await link.api.find<ConfigMap>(pathIn(link, NAME));
  if (!stored) await link.api.create(pathIn(link), { metadata: { name: NAME }, data });
  else if (stored.data?.[KEY] !== data[KEY]) await link.api.patch(pathIn(link, NAME), { data });
}

function pathIn({ settings }: Configured, name?: string): string {
  return pathOf('configmaps', { namespace: settings.ledgerNamespace, name });
}
