import { type Millis, SECOND, type Timestamp } from '../duration.js';
import { PermanentError } from '../errors.js';
import type { Policy, Remedy } from '../fleet/model.js';
import type { Owner } from '../mark.js';
import type { ObjectRef } from '../objects/pods.js';
import type { Remedies, ShutPdbs } from '../plan/model.js';
import { type Code, describeReason, type Reason } from '../reason.js';
import type { Selection } from '../selection.js';
import type { TerminationNotice } from '../termination.js';
import type { Boot, PoolVersion } from '../versions.js';
import type { Actor, Approval, Override } from './request.js';
import type { Extras } from './same-work.js';

export type Outcome = 'done' | 'held' | 'skipped' | 'gone' | 'aborted' | 'quarantined' | 'failed';

export type StepName =
  | 'drain-ahead'
  | 'check'
  | 'add-node'
  | 'add-successor'
  | 'taint'
  | 'add-replica'
  | 'deregister'
  | 'wait-for-drain'
  | 'cordon'
  | 'evict'
  | 'before-reboot'
  | 'reboot'
  | 'verify'
  | 'after-reboot'
  | 'remove'
  | 'verify-removal'
  | 'restore'
  | 'upgrade'
  | 'hand-over';

export type NodeMode = 'reboot' | 'hold' | 'replace' | 'terminate' | 'release';

/** Who wanted the work done, for the record. */
export interface Mandate {
  run: string;
  requestedBy: Actor;
  /** A maintenance that ends after this, and does the same work, answers the request too. */
  requestedAt?: Timestamp;
  reason?: string;
  overrides: Override[];
  approvals: Approval[];
}

export interface NodeInput {
  fleet: string;
  cluster: string;
  /** Only a worker that has reached this very cluster takes the steps. */
  identity?: string;
  node: string;
  mode: NodeMode;
  mandate: Mandate;
  /** The cluster workflow's snapshot. A release or a termination has none, and asks the worker. */
  policy?: Policy;
  named?: boolean;
  shutAtStart?: ShutPdbs;
  /** The reasons for which it was chosen. `despiteDoubt`: an operator wants it even if they cannot be judged. */
  due?: { reasons: Selection; despiteDoubt?: boolean };
  /** It is started ahead of its turn, and needs this much room in a window. A signal gives it its turn. */
  ahead?: { need: Millis };
  /** It has its turn, and may leave its balancers if it has to wait for a place. */
  mayGoAhead?: boolean;
  /** The cluster workflow that waits for this node's summary. */
  reportTo?: string;
  /** On an operator's retry: what it ran when the earlier attempt began, and whether that left it out of service. */
  retry?: { before?: Boot; isOut?: boolean; reboot?: boolean };
  /** In a termination: what the platform has said so far. */
  notices?: TerminationNotice[];
}

/** What every step needs to know. */
export interface NodeJob {
  node: string;
  /** Known after the first check. A later node of the same name is not ours. */
  uid?: string;
  owner: Owner;
  policy: Policy;
  named: boolean;
  overrides: Override[];
  /** What was shut when the cluster's run began. A run that 0.1.0 began has no such note. */
  shutAtStart?: ShutPdbs;
  /** The cluster workflow that wants the work. Without it, the node is turned back. */
  reportTo?: string;
  /** The execution that the workflow has acted as so far. After a reset it is no longer the owner's. */
  execution?: string;
  /** Somebody else's reboot does not finish the work, as when a hook has not succeeded. */
  needsMore?: boolean;
  /** It left its balancers ahead of its turn. */
  wentAhead?: boolean;
  /** The room in a window that it needs to go ahead. */
  need?: Millis;
  /** What the check decided. */
  remedies?: Remedies;
  staying?: ObjectRef[];
  needed?: ObjectRef[];
  /** Set in a termination: when the machine goes, whatever we do. */
  terminatesAt?: Timestamp;
}

/** How the wait for the balancers ended. `none`: the provider's API shows no balancer that holds the node. */
export type BalancerWait = 'verified' | 'unverified' | 'skipped' | 'none';

/** What a hook with `keepOutput` printed. That of a hook which failed is in the record's message. */
export interface HookOutput {
  hook: string;
  phase: 'beforeReboot' | 'afterReboot';
  output: string;
}

/** The whole story of one node's maintenance. */
export interface NodeRecord extends Mandate {
  /** Stable: the node workflow's execution. */
  id: string;
  /** After a reset: the execution that its cluster started. */
  firstId?: string;
  fleet: string;
  cluster: string;
  node: string;
  mode: NodeMode | 'upgrade';
  /** Of a pool: what it ran, what it was to get or got, and whether its platform was asked. */
  upgrade?: { from: PoolVersion; to: PoolVersion; isOrdered: boolean };
  identity?: string;
  /** What its policy asked for beside the reboot. */
  work?: Extras;
  startedAt: Timestamp;
  finishedAt?: Timestamp;
  outcome?: Outcome;
  message?: string;
  /** Why it was skipped, was no longer due, or is still due. */
  reasons: Reason[];
  warnings: string[];
  steps: { name: StepName; startedAt: Timestamp; finishedAt?: Timestamp }[];
  remedies: Remedy[];
  balancers: string[];
  balancerWait?: BalancerWait;
  podsEvicted: string[];
  /** Deleted past their PDB, under `accept-downtime`. */
  podsDeleted: string[];
  outputs?: HookOutput[];
  reboot: 'no' | 'requested' | 'confirmed';
  before?: Boot;
  after?: Boot;
  /** The node that was added to replace it. An undo removes that one again. */
  successor?: string;
  /** The node that has taken its place, once its machine is gone. `after` is then that node's boot. */
  replacedBy?: string;
  /** It failed before its reboot, and was then found to be back in service. */
  isPutBack?: boolean;
  /** The boot ID on which a release returned it to service. */
  releasedOn?: string;
  /** The other run whose maintenance answered this request, so that nothing was done. */
  satisfiedBy?: string;
  /** Its longest texts and lists were cut to fit a memo. The `node.finished` event has them whole. */
  abridged?: boolean;
}

/** What a node tells its cluster when it ends. */
export interface NodeSummary
  extends Pick<NodeRecord, 'node' | 'message' | 'isPutBack' | 'before' | 'after' | 'replacedBy'> {
  /** Absent for a node whose workflow never started. */
  id?: string;
  /** The execution that its cluster started, which differs after a reset. */
  firstId?: string;
  outcome: Outcome;
  /** The first reason's code. */
  code?: Code;
  /** A skipped node's next turn: when work may start again, or after the cluster's other nodes. */
  again?: 'when-open' | 'last';
  /** What a pool would have got, had an earlier stage run it. */
  offered?: PoolVersion;
}

/** The node was deleted, or replaced by another of the same name. */
export class NodeGoneError extends PermanentError {
  readonly node: string;

  constructor(node: string) {
    super(`${node} is no longer in the cluster.`);
    this.node = node;
  }
}

/** A step found that the node should not go on, though nothing has failed. */
export class StandDownError extends PermanentError {
  readonly reason: Reason;

  constructor(reason: Reason) {
    super(describeReason(reason));
    this.reason = reason;
  }
}

/** Time to complete a lifecycle hook and write the record before the machine goes. */
const TERMINATION_MARGIN = 5 * SECOND;

/** A wait's deadline, brought forward in a termination. */
export function lastMoment({ terminatesAt }: NodeJob, latest: number = Infinity): number {
  return Math.min(latest, terminatesAt ? Date.parse(terminatesAt) - TERMINATION_MARGIN : Infinity);
}

export function haltsRun(outcome: Outcome): boolean {
  return outcome === 'failed' || outcome === 'quarantined';
}

export function summarize({
  id,
  firstId,
  node,
  outcome = 'failed',
  message,
  reasons,
  before,
  after,
  replacedBy,
  isPutBack,
  upgrade,
}: NodeRecord): NodeSummary {
  const code = reasons[0]?.code;
  return {
    id,
    firstId,
    node,
    outcome,
    message,
    before,
    after,
    replacedBy,
    code,
    isPutBack,
    offered: code === 'untested' ? upgrade?.to : undefined,
    again: outcome === 'skipped' ? nextTurn(reasons) : undefined,
  };
}

function nextTurn(reasons: Reason[]): NodeSummary['again'] {
  if (reasons.some(({ severity }) => severity === 'delay')) return 'when-open';
  // Even a permanent blocker gets its second look, since an operator may have acted.
  const mayPass = reasons.some(({ code, severity }) => severity === 'blocker' && code !== 'window-too-short');
  return mayPass ? 'last' : undefined;
}

export function terminationInput(
  { fleet, cluster, identity, node }: Pick<NodeInput, 'fleet' | 'cluster' | 'identity' | 'node'>,
  notice: TerminationNotice,
  ...others: TerminationNotice[]
): NodeInput {
  const mandate: Mandate = {
    run: `${fleet}/termination`,
    requestedBy: { name: 'the cloud provider', authenticated: false },
    reason: notice.description,
    overrides: ['window', 'freeze'],
    approvals: [],
  };
  return { fleet, cluster, identity, node, mode: 'terminate', mandate, notices: [notice, ...others] };
}
