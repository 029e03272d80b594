// What all runs on a cluster share: the places in its budget, undo records that outlive a node, and ad-hoc freezes.

import * as z from 'zod';
import { DAY, timestamp } from './duration.js';
import { type Mark, markSchema, type Owner, ownerSchema } from './mark.js';
import type { Node } from './objects/kinds.js';
import { isControlPlaneLabel } from './objects/nodes.js';
import { stored } from './stored.js';
import { addedSchema, removalSchema } from './succession.js';
import { upgradeSchema } from './upgrade/order.js';

export const LEDGER_NAME = 'slipway-ledger';

/** Written before the provider is asked for a temporary node or a successor. */
export type AddedNode = z.infer<typeof addedSchema>;

export type Place = z.infer<typeof placeSchema>;
const placeSchema = stored({
  owner: ownerSchema,
  state: z.enum(['working', 'held', 'quarantined', 'failed']),
  since: z.string(),
  /** When all its time-outs would have passed. After that nobody is taken to be working on it, though it stays. */
  dueBy: z.string(),
  /** Enough to clean up at the provider once the Node object is gone. */
  machine: stored({ uid: z.string(), providerId: z.string().optional(), labels: z.record(z.string(), z.string()) }),
  /** Set while it leaves its balancers, which nodes do in turn. */
  leavingSince: z.string().optional(),
  /** Taken without waiting, for a machine that is going anyway. */
  seized: z.boolean().optional(),
  added: addedSchema.optional(),
  /** It comes from a deleted ledger, and goes at this time unless its owner has written to it. */
  lapsesAt: z.string().optional(),
  /** From here on the added node is a successor, and the place outlives the old Node until all is well again. */
  removal: removalSchema.optional(),
  /** An undo has begun, so no late attempt may ask for the removal. */
  spared: z.boolean().optional(),
  /** From the reboot on. A cloud deletes the Node of a machine that stays down, and the place then has to stay. */
  rebooting: z.boolean().optional(),
  /** A copy of the mark as it was last written, for when it is deleted, alone or with its Node. */
  mark: markSchema.optional(),
});

/** A replica count that `add-replica` raised. The last holder to leave puts it back. */
export type Raised = z.infer<typeof raisedSchema>;
const raisedSchema = stored({
  kind: z.enum(['Deployment', 'HorizontalPodAutoscaler']),
  namespace: z.string(),
  name: z.string(),
  from: z.number(),
  /** Each number that we may have written; any other was set by somebody else, and stays. */
  written: z.array(z.number()),
  /** Node names. */
  holders: z.array(z.string()),
});

export type AdHocFreeze = z.infer<typeof freezeSchema>;
const freezeSchema = stored({
  id: z.string(),
  from: z.iso.datetime(),
  /** With none, until it is removed. */
  until: z.iso.datetime().optional(),
  reason: z.string(),
  by: z.string(),
});

export type Ledger = z.infer<typeof ledgerSchema>;
export const ledgerSchema = stored({
  version: z.literal(1),
  /** By node name. */
  places: z.record(z.string(), placeSchema),
  /** The same for the nodes that have only left their balancers. They count against `drainAhead`, and not the budget. */
  ahead: z.record(z.string(), placeSchema).optional(),
  /** By the UID of the Deployment or autoscaler. */
  raised: z.record(z.string(), raisedSchema),
  freezes: z.array(freezeSchema),
  /** The pool that a platform is upgrading, or the last that it failed to. */
  upgrade: upgradeSchema.optional(),
  /** The providers' own undo records. */
  notes: z.record(z.string(), z.unknown()),
  /** The latest owners to have finished, so that a late activity of theirs cannot take a place again. */
  retired: z.array(z.string()),
  /** The UID of the deleted ledger whose content a worker has written back, so that no other does it again. */
  salvagedFrom: z.string().optional(),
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

/** The nodes with a place, and those that are ahead of their turn. */
export function entriesOf({ places, ahead }: Ledger): Record<string, Place> {
  return { ...ahead, ...places };
}

export function entryOf(ledger: Ledger, node: string): Place | undefined {
  return placeOf({ ...ledger, places: entriesOf(ledger) }, node);
}

export function ownEntry(ledger: Ledger, job: { node: string; owner: Owner }): Place | undefined {
  return ownPlace({ ...ledger, places: entriesOf(ledger) }, job);
}

/** Gives the node this entry and no other. With none, it only removes what the node had. */
export function setEntryOf(ledger: Ledger, node: string, entry?: Place, isAhead = false): void {
  delete ledger.ahead?.[node];
  delete ledger.places[node];
  if (entry && isAhead) ledger.ahead = { ...ledger.ahead, [node]: entry };
  else if (entry) ledger.places[node] = entry;
}

/** Its machine was sent a request that may take the Node with it, and the place counts all the same. */
export function outlivesNode({ rebooting, removal }: Place): boolean {
  return rebooting !== undefined || removal !== undefined;
}

export function machineOf({ metadata: { uid, labels = {} }, spec }: Node): Place['machine'] {
  const kept = Object.entries(labels).filter(
    ([key, value]) => key.startsWith('topology.kubernetes.io/') || isControlPlaneLabel(key, value),
  );
  return { uid, providerId: spec.providerID, labels: Object.fromEntries(kept) };
}

/** The place that a marked node has, whatever the ledger says. */
export function impliedPlace(node: Node, mark: Mark): Place {
  const { owner, since, phase } = mark;
  return {
    ...{ owner, since, machine: machineOf(node), dueBy: timestamp((Date.parse(since) || 0) + DAY) },
    ...{ added: mark.added, removal: mark.removal },
    state: phase === 'restoring' ? 'working' : phase,
    rebooting: isRebooting(mark),
  };
}

export function isRebooting({ reboot, phase }: Mark): true | undefined {
  return (reboot && phase === 'working') || undefined;
}

/** Without the drain's long lists, which no undo needs. */
export function spareCopyOf(mark: Mark): Mark {
  return { ...mark, drain: mark.drain && { ...mark.drain, pods: [], addresses: [], volumes: [] } };
}

/** All that is known of a node whose Node is gone. */
export function remainsOf(name: string, { machine, since }: Place): Node {
  const { uid, labels, providerId } = machine;
  return {
    metadata: { name, uid, labels, resourceVersion: '', creationTimestamp: since },
    spec: { providerID: providerId },
  };
}
