import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../core/duration.js';
import type { Remedy } from '../../../core/fleet/model.js';
import type { NodePlan } from '../../../core/plan/model.js';
import {
  type AppOptions,
  gist,
  HOST,
  keepingAway,
  listening,
  metadataOf,
  mounting,
  PaperCluster,
  unready,
  warningCodes,
  ZONE,
} from '../../support/paper-cluster.js';

const ALL: Remedy[] = ['add-replica', 'add-node', 'accept-downtime'];
const one = { minAvailable: 1 };
const lone = { on: ['a'], pdb: one };
const crashing = unready(MINUTE, 'CrashLoopBackOff');

/** The remedies in use, or the verdict if there is no way. */
function used({ verdict, remedies }: NodePlan): string {
  if (verdict !== 'ready') return verdict;
  return [
    ...(remedies.addNode ? ['node'] : []),
    ...remedies.addReplicas.map(({ deployment, replicas }) => `${deployment.name}=${replicas}`),
    ...remedies.acceptDowntime.map(({ name }) => `-${name}`),
    ...(remedies.skipBalancerWait ? ['no wait'] : []),
  ].join(' ');
}

describe('a single node with DNS and a host-port daemon', () => {
  const cluster = new PaperCluster('a')
    .app('dns', { on: ['a', 'a'], pdb: one, spec: { priority: 2e9 } })
    .app('net', { on: ['a', undefined], spec: listening(9000) });

  it('is blocked for good, and names the remedies that help', () => {
    const plan = cluster.plan();
    expect(gist(plan)).toBe('blocked pdb-no-room never');
    expect(plan.reasons[0]?.remedy).toContain('Allow add-node or accept-downtime in');
  });

  it.each<[Remedy[], string]>([
    [['add-replica'], 'blocked'],
    [ALL, 'node'],
    [['accept-downtime', 'add-node'], '-dns-0 -dns-1'],
  ])('under %j uses "%s"', (remedies, expected) => {
    expect(used(cluster.plan('a', { remedies }))).toBe(expected);
  });

  it.each([{ canAddNode: false }, { policy: { action: 'hold' as const } }])('gets no node with %j', (circumstances) => {
    const plan = cluster.plan('a', { remedies: ['add-node'], ...circumstances });
    expect(plan.verdict).toBe('blocked');
    expect(plan.reasons[0]?.remedy).toContain('Allow accept-downtime in');
  });
});

describe('with every remedy allowed, on two nodes', () => {
  it.each<[string, AppOptions, string]>([
    ['a drain that works uses none', { on: ['a', 'b'], pdb: one }, ''],
    ['a lone pod gets a second', lone, 'web=2'],
    ['80% of three takes five', { on: ['a', 'b', 'b'], pdb: { minAvailable: '80%' } }, 'web=5'],
    ['maxUnavailable 0 yields only to downtime', { on: ['a', 'b'], pdb: { maxUnavailable: 0 } }, '-web-0'],
    ['a StatefulSet is not scaled', { ...lone, kind: 'StatefulSet' }, '-web-0'],
    ['a pod with a single-node volume is not doubled', { ...lone, spec: mounting('data') }, '-web-0'],
    ['a pod with a shared volume is', { ...lone, spec: mounting('shared') }, 'web=2'],
    [
      'an extra pod with no room gets a node',
      { on: ['a', 'b'], pdb: { minAvailable: 2 }, spec: keepingAway('web') },
      'node web=3',
    ],
    ['no node helps a pinned pod', { ...lone, spec: { nodeSelector: { [HOST]: 'a' } } }, '-web-0'],
    ['crashing pods are deleted', { on: ['a', 'b'], pdb: one, status: { 0: crashing, 1: crashing } }, '-web-0'],
    [
      'the last healthy pod of a failing workload is not',
      { on: ['a', 'b'], pdb: one, status: { 1: crashing } },
      'blocked',
    ],
    [
      'do-not-disrupt holds',
      { ...lone, metadata: { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } } },
      'blocked',
    ],
    ['a pod without a controller is safe', { ...lone, kind: 'none' }, 'blocked'],
  ])('%s', (_, web, expected) => {
    const cluster = new PaperCluster('a', 'b').claim('data', ZONE, 'z1').claim('shared', ZONE, 'z1', 'ReadWriteMany');
    expect(used(cluster.app('web', web).plan('a', { remedies: ALL }))).toBe(expected);
  });

  it('each workload gets the first remedy that helps it, and a warning', () => {
    const cluster = new PaperCluster('a', 'b').app('web', lone).app('db', { ...lone, kind: 'StatefulSet' });
    const plan = cluster.app('free', { on: ['a'] }).plan('a', { remedies: ALL });
    expect(used(plan)).toBe('web=2 -db-0');
    expect(warningCodes(plan)).toEqual(['add-replica', 'accept-downtime']);
  });
});

describe('add-replica', () => {
  it.each([
    [2, 'web=2', 'scaler'],
    [1, 'blocked', undefined],
  ])('under an autoscaler with a maximum of %i gives "%s"', (maxReplicas, expected, autoscaler) => {
    const cluster = new PaperCluster('a', 'b').app('web', lone);
    const spec = { scaleTargetRef: { kind: 'Deployment', name: 'web' }, maxReplicas };
    cluster.state.autoscalers.push({ metadata: metadataOf('scaler', { namespace: 'apps' }), spec });
    const plan = cluster.plan('a', { remedies: ['add-replica'] });
    expect([used(plan), plan.remedies.addReplicas[0]?.autoscaler?.name]).toEqual([expected, autoscaler]);
  });

  it('is advised together with add-node where neither helps alone', () => {
    const { reasons } = new PaperCluster('a').app('web', lone).plan();
    expect(reasons[0]?.remedy).toContain('Allow add-replica together with add-node or accept-downtime');
  });
});

describe('add-node', () => {
  it("leaves room for the new node's DaemonSet pods", () => {
    const cluster = (cpu: string) =>
      new PaperCluster('a')
        .app('agent', { on: ['a'], kind: 'DaemonSet', cpu })
        .app('queued', { on: [undefined], cpu: '2500m' })
        .app('web', { on: ['a', 'a'], pdb: one, cpu: '1' });
    expect(used(cluster('500m').plan('a', { remedies: ['add-node'] }))).toBe('node');
    expect(used(cluster('1').plan('a', { remedies: ['add-node'] }))).toBe('blocked');
  });
});

describe('accept-downtime', () => {
  it('leaves alone a budget that opens when a node is uncordoned', () => {
    const cluster = new PaperCluster('a').node('b', { spec: { unschedulable: true } });
    const plan = cluster.app('web', { on: ['a', 'a'], pdb: one }).plan('a', { remedies: ['accept-downtime'] });
    expect(gist(plan)).toBe('blocked pdb-no-room');
    expect(plan.reasons[0]?.remedy).not.toContain('accept-downtime');
  });
});

describe("a balancer's last healthy target", () => {
  it.each<[Remedy[], string]>([
    [[], 'blocked'],
    [['add-replica'], 'blocked'],
    [ALL, 'node'],
    [['accept-downtime'], 'no wait'],
  ])('under %j gives "%s"', (remedies, expected) => {
    const balancers = [{ name: 'edge', drainTime: MINUTE, lastHealthy: true }];
    expect(used(new PaperCluster('a').plan('a', { remedies, balancers }))).toBe(expected);
  });
});
