// The record that Slipway keeps on a node while it has changed anything there. It is the node's undo log.
import { z } from 'zod';
import type { Millis, Timestamp } from './duration.js';
import { PermanentError } from './errors.js';
import type { Node } from './objects/kinds.js';
import { bootIdOf, MARK_ANNOTATION } from './objects/nodes.js';
import type { ObjectRef } from './objects/pods.js';

/** One registration of a node with a balancer: enough to take it out and to put it back. */
export interface Target {
  /** The name that operators know the balancer or target group by. */
  balancer: string;
  /** The provider's own identifier for it. */
  id: string;
  port?: number;
  /** The port that its health check probes, where that is a fixed number other than `port`. */
  healthCheckPort?: number;
  /** How long the balancer keeps a deregistered target draining. */
  drainTime: Millis;
  /** Whether it was healthy when we found it; only then does the restore wait for health. */
  healthy: boolean;
  /** Somebody else had already deregistered it. We wait for its drain, and do not put it back. */
  departing?: boolean;
}

/** One execution of a node workflow. Only the owner may write, which fences out every earlier one. */
export interface Owner {
  id: string;
  workflowId: string;
  run: string;
}

/** A workload that had pods on the node, as it stood before the drain. */
export interface DisturbedWorkload {
  kind: 'Deployment' | 'StatefulSet';
  namespace: string;
  name: string;
  ready: number;
  podsHere: number;
}

export interface RebootIntent {
  /** The owner that sent it. */
  by: string;
  bootId: string;
  at: Timestamp;
  deadline: Timestamp;
  /** The DaemonSet pods that were ready, by DaemonSet, each with a fingerprint that a restart changes. */
  daemons: Record<string, string>;
  /** The provider's token for following the operation. */
  operation?: string;
  /** Why the request may not have arrived. */
  doubt?: string;
}

export interface Mark {
  version: 1;
  owner: Owner;
  since: Timestamp;
  /** Steps write only while it is `working`, so that a late one cannot undo the restore. */
  phase: 'working' | 'restoring' | 'held' | 'quarantined';
  /** What we set, with the value that it had before; `null` where it had none. */
  labels: Record<string, string | null>;
  annotations: Record<string, string | null>;
  tainted?: boolean;
  cordoned?: boolean;
  targets?: Target[];
  workloads: DisturbedWorkload[];
  deregisteredAt?: Timestamp;
  drain?: { pods: string[]; addresses: string[]; deleted: string[]; staying?: ObjectRef[] };
  reboot?: RebootIntent;
}

export const ownerSchema: z.ZodType<Owner> = z.looseObject({ id: z.string(), workflowId: z.string(), run: z.string() });

const names = z.array(z.string());
const formerValues = z.record(z.string(), z.string().nullable());

// Loose objects keep what a later release adds, so that workers of two releases can run side by side.
const markSchema: z.ZodType<Mark> = z.looseObject({
  version: z.literal(1),
  owner: ownerSchema,
  since: z.string(),
  phase: z.enum(['working', 'restoring', 'held', 'quarantined']),
  labels: formerValues,
  annotations: formerValues,
  tainted: z.boolean().optional(),
  cordoned: z.boolean().optional(),
  targets: z
    .array(z.looseObject({ balancer: z.string(), id: z.string(), drainTime: z.number(), healthy: z.boolean() }))
    .optional(),
  workloads: z.array(
    z.looseObject({
      kind: z.enum(['Deployment', 'StatefulSet']),
      namespace: z.string(),
      name: z.string(),
      ready: z.number(),
      podsHere: z.number(),
    }),
  ),
  deregisteredAt: z.string().optional(),
  drain: z.looseObject({ pods: names, addresses: names, deleted: names }).optional(),
  reboot: z
    .looseObject({
      by: z.string(),
      bootId: z.string(),
      at: z.string(),
      deadline: z.string(),
      daemons: z.record(z.string(), z.string()),
    })
    .optional(),
});

export function newMark(owner: Owner, since: Timestamp): Mark {
  return { version: 1, owner, since, phase: 'working', labels: {}, annotations: {}, workloads: [] };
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

export function hasRebooted(node: Node, intent: RebootIntent): boolean {
  const bootId = bootIdOf(node);
  return bootId !== undefined && bootId !== intent.bootId;
}

/** Whether the machine may still go down on our request. Nothing uncordons it meanwhile. */
export function isRebootPending(node: Node, { reboot }: Mark, now: number): boolean {
  return reboot !== undefined && !hasRebooted(node, reboot) && now < Date.parse(reboot.deadline);
}
