import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../core/duration.js';
import { Planner } from '../../../core/plan/index.js';
import { gist, keepingAway, metadataOf, PaperCluster, unready, warningCodes } from '../../support/paper-cluster.js';

const ON_EVICTION = { onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] };
const exitingWith = (operator: string, ...values: number[]) => ({ onExitCodes: { operator, values } });
const ruled = (...rules: object[]) => ({ podFailurePolicy: { rules } });

it.each<[string, object, number, boolean]>([
  ['has retries left', {}, 0, false],
  ['has used all but one, with two pods here', {}, 5, true],
  ['has exactly enough', { backoffLimit: 2 }, 0, false],
  ['allows no retry of an index', { backoffLimit: 99, backoffLimitPerIndex: 0 }, 0, true],
  ['ignores evictions', { backoffLimit: 0, ...ruled({ action: 'Ignore', ...ON_EVICTION }) }, 0, false],
  ['fails on an eviction', ruled({ action: 'FailJob', ...ON_EVICTION }), 0, true],
  ['fails on any exit code but one', ruled({ action: 'FailJob', ...exitingWith('NotIn', 75) }), 0, true],
  ['fails on a code of its own', ruled({ action: 'FailJob', ...exitingWith('In', 42) }), 0, false],
])('a Job that %s', (_, spec, failed, isAwaited) => {
  const cluster = new PaperCluster('a', 'b').app('batch', { on: ['a', 'a'], kind: 'Job' });
  cluster.state.jobs = [{ metadata: metadataOf('batch', { namespace: 'apps' }), spec, status: { failed } }];
  const plan = cluster.plan();
  expect([gist(plan), warningCodes(plan), plan.podsToEvict]).toEqual([
    'ready',
    isAwaited ? ['job-running'] : [],
    isAwaited ? 0 : 2,
  ]);
});

describe('with accept-downtime allowed, a PDB', () => {
  const crashing = { 0: unready(9 * MINUTE, 'CrashLoopBackOff') };
  const shut = { on: ['a'], pdb: { maxUnavailable: 0 } };
  const cramped = { on: ['a', 'a'], cpu: '2', spec: keepingAway('other'), pdb: { minAvailable: 1 } };

  it.each([
    ['that never opened is passed', shut, { 'apps/web': true }, 'ready'],
    ['that has shut since is not', shut, {}, 'blocked pdb-shut'],
    ['that was shut only for the moment is not', shut, { 'apps/web': false }, 'blocked pdb-shut'],
    ['whose pod crashed before is passed', { ...shut, status: crashing }, { 'apps/web': true }, 'ready'],
    ['whose pod has crashed since is not', { ...shut, status: crashing }, {}, 'blocked pdb-shut'],
    ['that has run out of room since is not', cramped, {}, 'blocked pdb-no-room'],
  ])('%s', (_, web, shutAtStart, verdict) => {
    const cluster = new PaperCluster('a', 'b').app('other', { on: ['b'] }).app('web', web);
    expect(gist(cluster.plan('a', { shutAtStart, remedies: ['accept-downtime'] }))).toBe(verdict);
  });
});

it('notes the PDBs that are shut as a run begins, on whichever node', () => {
  const cluster = new PaperCluster('a', 'b')
    .node('down', { ready: false })
    .app('open', { on: ['a', 'b'], pdb: { minAvailable: 1 } })
    .app('elsewhere', { on: ['b'], pdb: { minAvailable: 1 } })
    .app('short', { on: ['a', 'down'], pdb: { minAvailable: 1 }, status: { 1: unready(MINUTE) } });
  expect(new Planner(cluster.state).shutPdbs([cluster.plan('a')])).toEqual({
    'apps/elsewhere': true,
    'apps/short': false,
  });
});

it.each([
  ['has one to spare', { minAvailable: 2 }, {}, 'reboot', 'ready', []],
  ['has none to spare', { minAvailable: 2 }, { 2: unready(9 * MINUTE) }, 'reboot', 'blocked pdb-not-ready', []],
  ['lacks only the pod that is here', { minAvailable: 2 }, { 0: unready(9 * MINUTE) }, 'reboot', 'ready', []],
  ['loses no pod to a hold', { minAvailable: 2 }, { 2: unready(9 * MINUTE) }, 'hold', 'ready', []],
  ['cannot be counted', { maxUnavailable: 1 }, {}, 'reboot', 'ready', ['pdb-ignored']],
])("a DaemonSet's PDB that %s", (_, pdb, status, action, verdict, warnings) => {
  const cluster = new PaperCluster('a', 'b', 'c').app('storage', {
    on: ['a', 'b', 'c'],
    kind: 'DaemonSet',
    pdb,
    status,
  });
  const plan = cluster.plan('a', { policy: { action } });
  expect([gist(plan), warningCodes(plan)]).toEqual([verdict, warnings]);
});

describe('on the only node', () => {
  const tolerations = [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }];
  const rule = { apiGroups: [''], operations: ['UPDATE'], resources: ['nodes'] };
  const refused = 'blocked undo-needs-pod never';

  it.each([
    ['guards nodes', {}, refused],
    ['guards everything', { rules: [{ apiGroups: ['*'], operations: ['*'], resources: ['*'] }] }, refused],
    ['may be ignored', { failurePolicy: 'Ignore' }, 'ready'],
    ['guards only their status', { rules: [{ ...rule, resources: ['nodes/status'] }] }, 'ready'],
    ['guards other nodes', { objectSelector: { matchLabels: { pool: 'other' } } }, 'ready'],
  ])('a webhook that %s', (_, more, verdict) => {
    const cluster = new PaperCluster('a').app('guard', { on: ['a'] });
    const clientConfig = { service: { namespace: 'apps', name: 'guard' } };
    cluster.state.webhooks = [{ webhooks: [{ name: 'guard', clientConfig, rules: [rule], ...more }] }];
    cluster.state.services = [
      { metadata: metadataOf('guard', { namespace: 'apps' }), spec: { selector: { app: 'guard' } } },
    ];
    expect(gist(cluster.plan())).toBe(verdict);
  });

  it.each([
    ['needs DNS', { tolerations }, {}, refused, 1],
    ['does without DNS', { tolerations, dnsPolicy: 'Default' }, {}, 'ready', 1],
    ['could not be replaced', { dnsPolicy: 'Default' }, {}, refused, 1],
    ['can have a node added', {}, { remedies: ['add-node'] }, 'ready', 0],
    ['is only held, and keeps its DNS', {}, { policy: { action: 'hold' } }, 'ready', 2],
  ])('a worker that %s', (_, spec, circumstances, verdict, staying) => {
    const plan = new PaperCluster('a')
      .app('worker', { on: ['a'], spec, metadata: { labels: { 'app.kubernetes.io/name': 'slipway' } } })
      .app('dns', { on: ['a'], metadata: { namespace: 'kube-system', labels: { 'k8s-app': 'kube-dns' } } })
      .plan('a', circumstances);
    expect([gist(plan), plan.staying.length]).toEqual([verdict, staying]);
  });
});

it.each([
  ['one pod', ['a'], {}, [], 'blocked undo-needs-pod never'],
  ['one pod that can be doubled', ['a'], {}, ['add-replica'], 'ready'],
  [
    'one pod in a namespace that it spares',
    ['a'],
    { namespaceSelector: { matchLabels: { guarded: 'yes' } } },
    [],
    'ready',
  ],
  ['two pods', ['a', 'a'], {}, [], 'ready'],
])('a webhook on everything, with %s and room elsewhere', (_, on, more, remedies, verdict) => {
  const cluster = new PaperCluster('a', 'b').app('guard', { on });
  const rules = [{ apiGroups: ['*'], operations: ['*'], resources: ['*'] }];
  const clientConfig = { service: { namespace: 'apps', name: 'guard' } };
  cluster.state.webhooks = [{ webhooks: [{ name: 'guard', clientConfig, rules, ...more }] }];
  cluster.state.services = [
    { metadata: metadataOf('guard', { namespace: 'apps' }), spec: { selector: { app: 'guard' } } },
  ];
  expect(gist(cluster.plan('a', { remedies }))).toBe(verdict);
});
