// The record that Slipway keeps on a node while it has changed anything there. It is the node's undo log.

import * as z from 'zod';
import type { Timestamp } from './duration.js';
import { PermanentError } from './errors.js';
import type { Node } from './objects/kinds.js';
import { bootIdOf, isMarked, MARK_ANNOTATION } from './objects/nodes.js';
import { stored } from './stored.js';
import { addedSchema, removalSchema } from './succession.js';

/** One registration of a node with a balancer: enough to take it out and to put it back. */
export type Target = z.infer<typeof targetSchema>;
export const targetSchema = stored({
  /** The name that operators know the balancer or target group by. */
  balancer: z.string(),
  /** The provider's own identifier for it. */
  id: z.string(),
  port: z.number().optional(),
  /** Where the balancer sends to an address, and not to the machine. */
  address: z.string().optional(),
  /** `Kind/namespace/name` of the pod that answers there, or of its DaemonSet. The target goes back only with that pod. */
  pod: z.string().optional(),
  /** The port that its health check probes, where that is a fixed number other than `port`. */
  healthCheckPort: z.number().optional(),
  /** How long the balancer keeps a deregistered target draining, in milliseconds. */
  drainTime: z.number(),
  /** Whether it was healthy when we found it; only then does the restore wait for health. */
  healthy: z.boolean(),
  /** Somebody else had already deregistered it. We wait for its drain, and do not put it back. */
  departing: z.boolean().optional(),
  /** Which of the node's balancers holds it. Slipway fills this in; with none, it is the provider's. */
  source: z.string().optional(),
  /** Whatever else its source must remember of how it stood. */
  asFound: z.record(z.string(), z.unknown()).optional(),
});

/** One execution of a node workflow. Only the owner may write, which fences out every earlier one. */
export type Owner = z.infer<typeof ownerSchema>;
export const ownerSchema = stored({ id: z.string(), workflowId: z.string(), run: z.string() });

const names = z.array(z.string());
const workloadRef = { kind: z.string(), namespace: z.string(), name: z.string(), apiVersion: z.string().optional() };

/** A workload that had pods on the node, as it stood before the drain. */
export type NotedWorkload = z.infer<typeof workloadSchema>;
const workloadSchema = stored({
  ...workloadRef,
  ready: z.number(),
  podsHere: z.number(),
  /** When its newest pod was made, by the API server's clock. No older pod can be a replacement. */
  youngest: z.string().optional(),
});

export type NotedNode = z.infer<typeof nodeSchema>;
const nodeSchema = stored({
  /** The keys of the taints that it already had. */
  taints: names,
  /** The conditions that showed no trouble. */
  conditions: names,
  resources: z.record(z.string(), z.string()),
  /** The DaemonSets and static pods that were ready on it. */
  residents: z.array(stored(workloadRef)),
});

export type RebootIntent = z.infer<typeof intentSchema>;
const intentSchema = stored({
  /** The owner that sent it. */
  by: z.string(),
  bootId: z.string(),
  at: z.string(),
  deadline: z.string(),
  /** The pods that were ready, by DaemonSet or else by name, each with a fingerprint that a restart changes. */
  daemons: z.record(z.string(), z.string()),
  /** The provider's token for following the operation. */
  operation: z.string().optional(),
  /** Why the request may not have arrived. */
  doubt: z.string().optional(),
});

const formerValues = z.record(z.string(), z.string().nullable());
const podRefs = z.array(stored({ namespace: z.string(), name: z.string(), uid: z.string() }));

export type Mark = z.infer<typeof markSchema>;
export const markSchema = stored({
  version: z.literal(1),
  owner: ownerSchema,
  since: z.string(),
  /** Steps write only while it is `working`, so that a late one cannot undo the restore. */
  phase: z.enum(['working', 'restoring', 'held', 'quarantined']),
  /** It has only left its balancers, ahead of its turn. It runs its pods, and has no place in the budget. */
  ahead: z.boolean().optional(),
  /** What we set, with the value that it had before; `null` where it had none. */
  labels: formerValues,
  annotations: formerValues,
  /** Whether we added the maintenance taint; `tainted` says the same of its former key. */
  statusTainted: z.boolean().optional(),
  tainted: z.boolean().optional(),
  cordoned: z.boolean().optional(),
  /** Whether somebody else had cordoned it when we came. */
  foundCordoned: z.boolean().optional(),
  targets: z.array(targetSchema).optional(),
  workloads: z.array(workloadSchema.extend({ kind: z.enum(['Deployment', 'StatefulSet']) })),
  /** The rest of what was well: the node, workloads of other kinds, and open PDBs with the pods that each expected. */
  well: stored({
    node: nodeSchema,
    workloads: z.array(workloadSchema),
    budgets: z.record(z.string(), z.number()),
  }).optional(),
  /** The pods that were asked to leave before the balancers, so that another node serves their Service. */
  movedFirst: names.optional(),
  deregisteredAt: z.string().optional(),
  drain: stored({
    pods: names,
    addresses: names,
    deleted: names,
    staying: podRefs.optional(),
    volumes: names.optional(),
  }).optional(),
  reboot: intentSchema.optional(),
  /** In a replacement: copies of what the ledger records, for when somebody deletes that. */
  added: addedSchema.optional(),
  removal: removalSchema.optional(),
  /** The latest hook. Until it has ended or its time is up, it may be running, whatever became of its worker. */
  hook: stored({
    key: z.string(),
    name: z.string(),
    until: z.string(),
    /** The attempt that began it. */
    by: z.string(),
    process: stored({ host: z.string(), pid: z.number(), started: z.string() }).optional(),
    ended: z.enum(['succeeded', 'failed', 'stopped']).optional(),
    failure: z.string().optional(),
  }).optional(),
});

export function newMark(owner: Owner, since: Timestamp): Mark {
  return { version: 1, owner, since, phase: 'working', labels: {}, annotations: {}, workloads: [] };
}

/** `next`, with all that `former` has to undo. It is true of the node whether or not the write between them arrives. */
export function covering(former: Mark | undefined, next: Mark): Mark {
  if (!former) return next;
  return {
    ...next,
    labels: { ...next.labels, ...former.labels },
    annotations: { ...next.annotations, ...former.annotations },
    statusTainted: former.statusTainted || next.statusTainted,
    tainted: former.tainted || next.tainted,
    cordoned: former.cordoned || next.cordoned,
  };
}

export function readMark(node: Node): Mark | undefined {
  const mark = peekMark(node);
  if (mark || node.metadata.annotations?.[MARK_ANNOTATION] === undefined) return mark;
  throw new PermanentError(
    `${node.metadata.name}: its ${MARK_ANNOTATION} annotation is damaged, or from a later Slipway. ` +
      'Upgrade, or undo by hand what it lists and remove it.',
  );
}

/** For looking at other nodes than our own, where one damaged mark must not stop the work. */
export function peekMark(node: Node): Mark | undefined {
  const text = node.metadata.annotations?.[MARK_ANNOTATION];
  if (text === undefined) return undefined;
  try {
    return markSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function isAhead(node: Node): boolean {
  return peekMark(node)?.ahead === true;
}

/** Whether Slipway has taken it out of service, or is about to. */
export function isTaken(node: Node): boolean {
  return isMarked(node) && !isAhead(node);
}

export function hasRebooted(node: Node, intent: RebootIntent): boolean {
  const bootId = bootIdOf(node);
  return bootId !== undefined && bootId !== intent.bootId;
}

/** Whether the machine may still go down on our request. Nothing uncordons it meanwhile. */
export function isRebootPending(node: Node, { reboot }: Mark, now: number): boolean {
  return reboot !== undefined && !hasRebooted(node, reboot) && now < Date.parse(reboot.deadline);
}
