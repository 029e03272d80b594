// What all runs on a cluster share: the places in its budget, undo records that outlive a node, and ad-hoc freezes.
import { z } from 'zod';
import type { Timestamp } from './duration.js';
import { type Owner, ownerSchema } from './mark.js';
import type { Labels } from './objects/kinds.js';

export const LEDGER_NAME = 'slipway-ledger';

export interface Ledger {
  version: 1;
  /** By node name. */
  places: Record<string, Place>;
  /** By the UID of the Deployment or autoscaler. */
  raised: Record<string, Raised>;
  freezes: AdHocFreeze[];
  /** The providers' own undo records. */
  notes: Record<string, unknown>;
  /** The latest owners to have finished, so that a late activity of theirs cannot take a place again. */
  retired: string[];
}

export interface Place {
  owner: Owner;
  state: 'working' | 'held' | 'quarantined' | 'failed';
  since: Timestamp;
  /** When all its time-outs would have passed. After that nobody is taken to be working on it, though it stays. */
  dueBy: Timestamp;
  /** Enough to clean up at the provider once the Node object is gone. */
  machine: { uid: string; providerId?: string; labels: Labels };
  /** Set while it leaves its balancers, which nodes do in turn. */
  leavingSince?: Timestamp;
  added?: AddedNode;
}

/** Written before the provider is asked for a temporary node. */
export interface AddedNode {
  requestedAt: Timestamp;
  prepared: string;
  name?: string;
  uid?: string;
  providerId?: string;
  removed?: boolean;
}

/** A replica count that `add-replica` raised. The last holder to leave puts it back. */
export interface Raised {
  kind: 'Deployment' | 'HorizontalPodAutoscaler';
  namespace: string;
  name: string;
  from: number;
  /** Each number that we may have written; any other was set by somebody else, and stays. */
  written: number[];
  /** Node names. */
  holders: string[];
}

export interface AdHocFreeze {
  id: string;
  from: Timestamp;
  /** With none, until it is removed. */
  until?: Timestamp;
  reason: string;
  by: string;
}

export const ledgerSchema: z.ZodType<Ledger> = z.looseObject({
  version: z.literal(1),
  places: z.record(
    z.string(),
    z.looseObject({
      owner: ownerSchema,
      state: z.enum(['working', 'held', 'quarantined', 'failed']),
      since: z.string(),
      dueBy: z.string(),
      machine: z.looseObject({ uid: z.string(), labels: z.record(z.string(), z.string()) }),
      added: z.looseObject({ requestedAt: z.string(), prepared: z.string() }).optional(),
    }),
  ),
  raised: z.record(
    z.string(),
    z.looseObject({
      kind: z.enum(['Deployment', 'HorizontalPodAutoscaler']),
      namespace: z.string(),
      name: z.string(),
      from: z.number(),
      written: z.array(z.number()),
      holders: z.array(z.string()),
    }),
  ),
  freezes: z.array(
    z.looseObject({
      id: z.string(),
      from: z.iso.datetime(),
      until: z.iso.datetime().optional(),
      reason: z.string(),
      by: z.string(),
    }),
  ),
  notes: z.record(z.string(), z.unknown()),
  retired: z.array(z.string()),
});

export function emptyLedger(): Ledger {
  return { version: 1, places: {}, raised: {}, freezes: [], notes: {}, retired: [] };
}

export function placeOf(ledger: Ledger, node: string): Place | undefined {
  return Object.hasOwn(ledger.places, node) ? ledger.places[node] : undefined;
}

export function ownPlace(ledger: Ledger, job: { node: string; owner: Owner }): Place | undefined {
  const place = placeOf(ledger, job.node);
  return place?.owner.id === job.owner.id ? place : undefined;
}
