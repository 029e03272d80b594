import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../core/duration.js';
import {
  type AppOptions,
  gist,
  HOST,
  keepingAway,
  type NodeOptions,
  PaperCluster,
  spreading,
  underMaintenance,
  unready,
  warningCodes,
} from '../../support/paper-cluster.js';

const crashing = unready(MINUTE, 'CrashLoopBackOff');
const one = { minAvailable: 1 };

describe('a budget, on two nodes', () => {
  it.each<[string, AppOptions, string]>([
    ['lets one of two pods go', { on: ['a', 'b'], pdb: one }, 'ready'],
    ['lets two pods go in turn', { on: ['a', 'a'], pdb: one }, 'ready'],
    ['never frees a lone pod', { on: ['a'], pdb: one }, 'blocked pdb-allows-none never'],
    ['rounds 80% of 3 up', { on: ['a', 'b', 'b'], pdb: { minAvailable: '80%' } }, 'blocked pdb-allows-none never'],
    ['rounds 10% unavailable up too', { on: ['a'], pdb: { maxUnavailable: '10%' } }, 'ready'],
    ['may allow none', { on: ['a', 'b'], pdb: { maxUnavailable: 0 } }, 'blocked pdb-allows-none never'],
    ['does not concern a node without its pods', { on: ['b'], pdb: one }, 'ready'],
    [
      'stalls on the second pod when the first has nowhere to go',
      { on: ['a', 'a'], pdb: one, spec: { nodeSelector: { [HOST]: 'a' } } },
      'blocked pdb-no-room never',
    ],
    ['needs no room for the last pod to leave', { on: ['a', 'b'], pdb: one, spec: keepingAway('web') }, 'ready'],
    [
      'is spent by a replica that never fitted',
      { on: ['a', 'b', undefined], pdb: { maxUnavailable: 1 }, spec: keepingAway('web') },
      'blocked pdb-no-room never',
    ],
    ['waits for a pending pod that fits', { on: ['a', undefined], pdb: one }, 'ready'],
    ['waits for a pod that is starting', { on: ['a', 'b'], pdb: one, status: { 1: unready(5 * SECOND) } }, 'ready'],
    [
      'does not wait for one unready for long',
      { on: ['a', 'b'], pdb: one, status: { 1: unready(HOUR) } },
      'blocked workload-broken',
    ],
    [
      'is shut by crashing pods',
      { on: ['a', 'b'], pdb: one, status: { 0: crashing, 1: crashing } },
      'blocked workload-broken',
    ],
    ['lets a crashing pod go while it is met', { on: ['a', 'b'], pdb: one, status: { 0: crashing } }, 'ready'],
    [
      'holds a crashing pod when it needs none',
      { on: ['a'], pdb: { maxUnavailable: 1 }, status: { 0: crashing } },
      'blocked workload-broken',
    ],
    [
      'lets a crashing pod go under AlwaysAllow',
      { on: ['a'], pdb: { ...one, unhealthyPodEvictionPolicy: 'AlwaysAllow' }, status: { 0: crashing } },
      'ready',
    ],
    [
      'ignores a pod that never started',
      { on: ['a'], pdb: one, status: { 0: unready(HOUR, 'ImagePullBackOff', 'Pending') } },
      'ready',
    ],
    [
      'cannot count the pods of a Job, which will end',
      { on: ['a'], kind: 'Job', pdb: { maxUnavailable: 1 } },
      'blocked pdb-uncountable',
    ],
    [
      "is stalled by the emptied node's own place in a spread",
      { on: ['a', 'a', 'b', 'b'], pdb: { maxUnavailable: 1 }, spec: spreading('web', HOST) },
      'blocked pdb-no-room never',
    ],
    [
      'is not if the spread honours taints',
      {
        on: ['a', 'a', 'b', 'b'],
        pdb: { maxUnavailable: 1 },
        spec: spreading('web', HOST, { nodeTaintsPolicy: 'Honor' }),
      },
      'ready',
    ],
  ])('%s', (_, web, verdict) => {
    expect(gist(new PaperCluster('a', 'b').app('web', web).plan())).toBe(verdict);
  });
});

describe('two pods that must leave in turn', () => {
  const web = { on: ['a', 'a'], pdb: one, cpu: '1' };

  it.each<[string, NodeOptions, string]>([
    ['somebody has cordoned', { spec: { unschedulable: true } }, 'blocked pdb-no-room'],
    ['is down', { ready: false }, 'blocked pdb-no-room'],
    ['we are maintaining', underMaintenance('working'), 'ready'],
    ['we are maintaining, and will leave cordoned', underMaintenance('working', false), 'blocked pdb-no-room'],
    ['we hold', underMaintenance('held'), 'blocked pdb-no-room'],
    ['we have quarantined', underMaintenance('quarantined'), 'blocked pdb-no-room'],
    ['is too small', { allocatable: { cpu: '500m' } }, 'blocked pdb-no-room never'],
  ])('with one other node that %s', (_, other, verdict) => {
    expect(gist(new PaperCluster('a').node('b', other).app('web', web).plan())).toBe(verdict);
  });

  it.each<[string, AppOptions, string]>([
    ['a pending pod takes the room first', { on: [undefined], cpu: '3500m' }, 'blocked pdb-no-room never'],
    ['a pending pod is too large to compete', { on: [undefined], cpu: '5' }, 'ready'],
    ['a Job fills the room for now', { on: ['b'], cpu: '4', kind: 'Job' }, 'blocked pdb-no-room'],
    ['pods that could be preempted fill it', { on: ['b'], cpu: '4', spec: { priority: -1 } }, 'blocked pdb-no-room'],
    ['a neighbour is likely to take it', { on: ['a'], cpu: '3500m' }, 'blocked pdb-no-room'],
  ])('when %s', (_, other, verdict) => {
    expect(gist(new PaperCluster('a', 'b').app('other', other).app('web', web).plan())).toBe(verdict);
  });

  // The cordoned node still counts as a domain, so each pod that leaves it lowers what the other node may hold.
  it.each([
    ['the first is scheduled before the second leaves', 3, 'blocked pdb-no-room'],
    ['no pace of eviction makes room for enough', 4, 'blocked pdb-no-room never'],
  ])('under a topology spread, where %s', (_, minAvailable, verdict) => {
    const spread = { on: ['a', 'a', 'a', 'b', 'b'], spec: spreading('web', HOST), pdb: { minAvailable } };
    expect(gist(new PaperCluster('a', 'b').app('web', spread).plan())).toBe(verdict);
  });

  it('get a warning when they are only likely to win the room', () => {
    const plan = new PaperCluster('a', 'b')
      .app('web', web)
      .app('other', { on: ['a'], cpu: '3500m' })
      .plan();
    expect([plan.verdict, ...warningCodes(plan)]).toEqual(['ready', 'down-until-return', 'tight-room']);
  });

  it('cannot if an ordered StatefulSet waits for a failing pod before them', () => {
    const db = { on: ['b', 'a', 'a'], kind: 'StatefulSet', pdb: one, status: { 0: crashing } } as const;
    expect(gist(new PaperCluster('a', 'b').app('db', { ...db, on: [...db.on] }).plan())).toBe(
      'blocked workload-broken',
    );
  });
});

describe("a budget's reason", () => {
  it('names the workload once, with its PDB, the objections and the pods', () => {
    const cluster = new PaperCluster('a').node('b', { spec: { taints: [{ key: 'gpu', effect: 'NoSchedule' }] } });
    expect(cluster.app('web', { on: ['a', 'a', 'a'], pdb: { minAvailable: 2 } }).plan().reasons).toEqual([
      {
        code: 'pdb-no-room',
        subject: 'apps/web',
        message:
          'apps/web: its PDB web needs 2 ready pods, and no other node can run one (1 node: taint gpu). ' +
          'That holds pods web-1, web-2.',
        remedy:
          'Waiting will not help. Allow add-node or accept-downtime in policy.drain.remedies. ' +
          'Or provide another node that can run it.',
        severity: 'blocker',
        permanent: true,
      },
    ]);
  });

  it('names both of two PDBs on one pod', () => {
    const plan = new PaperCluster('a', 'b')
      .app('web', { on: ['a', 'b'], pdb: one })
      .pdb('all', { selector: {}, ...one })
      .plan();
    expect(gist(plan)).toBe('blocked pdb-overlap never');
    expect(plan.reasons[0]?.message).toContain('all and web');
    expect(plan.pdbs).toEqual(['apps/all', 'apps/web']);
  });

  it('says that a crash-looping workload was already broken', () => {
    const plan = new PaperCluster('a', 'b').app('web', { on: ['a'], pdb: one, status: { 0: crashing } }).plan();
    expect(plan.reasons[0]?.message).toContain('already broken (pod web-0: CrashLoopBackOff)');
    expect(plan.reasons[0]?.remedy).toContain('unhealthyPodEvictionPolicy');
  });

  it.each([
    ['apps/db', 'ready', ['pdb-awaited']],
    ['*/d*', 'ready', ['pdb-awaited']],
    ['apps/d.', 'blocked', []],
  ])('under waitForPdbs: [%s] is %s', (pattern, verdict, warnings) => {
    const cluster = new PaperCluster('a', 'b').app('db', { on: ['a'], pdb: one });
    const plan = cluster.plan('a', { drain: { waitForPdbs: [pattern] } });
    expect([plan.verdict, warningCodes(plan)]).toEqual([verdict, warnings]);
  });
});
