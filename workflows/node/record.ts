import type { ClusterActivities } from '../../activities/index.js';
import type { Resumption } from '../../activities/steps/ownership.js';
import { timestamp } from '../../core/duration.js';
import type { NodeInput, NodeRecord, StepName } from '../../core/run/node.js';
import { extrasOf } from '../../core/run/same-work.js';
import { count, listSome } from '../../core/text.js';
import type { Boot } from '../../core/versions.js';

export type ActivityStep = StepName & keyof ClusterActivities;
export type ResultOf<Name extends ActivityStep> = Awaited<ReturnType<ClusterActivities[Name]>>;

/** Beside each step's name in the Temporal UI. */
export const PURPOSES: Partial<Record<ActivityStep, string>> = {
  'drain-ahead': 'leave the load balancers early',
  check: 'rehearse the drain',
  'add-node': 'make room',
  'add-successor': 'a new node, well and in its balancers',
  taint: 'keep new pods off',
  'add-replica': 'start a replacement first',
  deregister: 'leave the load balancers',
  'wait-for-drain': 'let requests finish',
  cordon: 'close the node',
  evict: 'move the pods off',
  reboot: 'one request',
  verify: 'a new boot ID, then Ready',
  remove: 'one request, once the moved pods are well',
  'verify-removal': 'the old machine is gone',
  'hand-over': 'the successor takes its place',
  restore: 'put back what was changed',
};

export function newRecord(id: string, input: NodeInput): NodeRecord {
  const { fleet, cluster, identity, node, mode, mandate, policy } = input;
  return {
    ...{ identity, work: policy && extrasOf(policy) },
    ...{ id, fleet, cluster, node, mode, ...mandate, startedAt: timestamp(), reboot: 'no' },
    ...{ reasons: [], warnings: [], steps: [], remedies: [], balancers: [], podsEvicted: [], podsDeleted: [] },
  };
}

const RECORDERS: { [Name in ActivityStep]?: (record: NodeRecord, result: ResultOf<Name>) => Partial<NodeRecord> } = {
  check: (_, { boot, plan }) => ({ before: boot, warnings: plan.warnings.map(({ message }) => message) }),
  'add-node': ({ remedies, warnings }, name) => ({
    remedies: [...remedies, 'add-node'],
    warnings: [...warnings, `Added temporary node ${name}.`],
  }),
  'add-successor': (record, { name, warnings }) => ({
    successor: name,
    warnings: [...record.warnings, ...warnings],
  }),
  'verify-removal': (record, warnings) => ({ warnings: [...record.warnings, ...warnings] }),
  'add-replica': ({ remedies }) => ({ remedies: [...remedies, 'add-replica'] }),
  'drain-ahead': (_, { balancers }) => left(balancers),
  deregister: (_, balancers) => left(balancers),
  'wait-for-drain': (record, balancerWait) => ({ balancerWait, ...(balancerWait === 'skipped' && downtime(record)) }),
  evict: (record, result) => ({
    ...drained(record, result),
    warnings: [...record.warnings, ...(result.warnings ?? [])],
  }),
  reboot: () => ({ reboot: 'requested' }),
  verify: (_, { uid: __, ...after }) => ({ reboot: 'confirmed', after }),
  restore: (record, result) => ({
    ...(record.mode === 'release' && { releasedOn: result.bootId }),
    // A release puts back a node that another record's drain emptied.
    ...(result.drained && record.steps.some(({ name }) => name === 'evict') && drained(record, result.drained)),
    warnings: [...record.warnings, ...result.warnings],
  }),
};

function left(balancers: ResultOf<'deregister'>): Partial<NodeRecord> {
  return { balancers: balancers === 'none' ? [] : balancers };
}

export function noteResult<Name extends ActivityStep>(record: NodeRecord, name: Name, result: ResultOf<Name>): void {
  Object.assign(record, RECORDERS[name]?.(record, result));
}

/** A retry has a record of its own, which takes up what the earlier attempt did to the machine. */
export function noteResumption(record: NodeRecord, { from, boot }: Omit<Resumption, 'uid'>, before: Boot = boot): void {
  record.before = before;
  if (from === 'check') return;
  record.reboot = 'requested';
  const isPastVerify = from === 'restore' || from === 'finished';
  if (isPastVerify && boot.bootId !== before.bootId) noteResult(record, 'verify', boot);
}

/** What was done to the node, in a sentence. */
export function describeWork({ balancers, balancerWait, podsEvicted, podsDeleted, remedies }: NodeRecord): string {
  const parts = [
    balancerWait === 'verified' && `drained from ${listSome(balancers, 3)}`,
    balancerWait === 'unverified' && 'balancer wait unverified',
    balancerWait === 'skipped' && 'did not wait for its balancers',
    balancerWait && `evicted ${count(podsEvicted.length, 'pod')}`,
    podsDeleted.length > 0 && `deleted ${listSome(podsDeleted)} past a PDB`,
    remedies.length > 0 && `used ${remedies.join(' and ')}`,
  ];
  const sentence = parts.filter(Boolean).join(', ') || 'back in service';
  return `${sentence.charAt(0).toUpperCase()}${sentence.slice(1)}.`;
}

function drained(record: NodeRecord, { evicted, deleted }: ResultOf<'evict'>): Partial<NodeRecord> {
  return { podsEvicted: evicted, podsDeleted: deleted, ...(deleted.length > 0 && downtime(record)) };
}

function downtime({ remedies }: NodeRecord): Partial<NodeRecord> {
  return { remedies: [...new Set([...remedies, 'accept-downtime' as const])] };
}
