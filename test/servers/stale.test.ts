// The cluster is the truth, whatever a watch, a clock or a stored record says.

import { describe, expect, it, onTestFinished } from 'vitest';
import { startWorker } from '../../client/worker.js';
import type { ConfigMap } from '../../core/objects/kinds.js';
import { isReady } from '../../core/objects/nodes.js';
import { MAINTENANCE_TAINT } from '../../core/objects/taints.js';
import { KubeApi } from '../../kubernetes/api/client.js';
import { loadAccess } from '../../kubernetes/api/kubeconfig.js';
import { Mirror } from '../../kubernetes/api/mirror.js';
import { LedgerStore } from '../../kubernetes/ledger-store.js';
import { skewedClock } from '../../sandbox/skewed-clock.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, appearance, getNode, ledgerOf, mostOutAtOnce, patchNode, rebootCounts } from '../support/records.js';
import { BY, createScene, nodeIn, type Scene, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();
const sceneWith = (policy: object = {}) => createScene({ temporal, clusters: { dev: cluster }, file: { policy } });
const deleteMark = (node: string) =>
  patchNode(cluster, node, { metadata: { annotations: { 'slipway/maintenance': null } } });
const deleteLedger = () => cluster.api.delete('/api/v1/namespaces/kube-system/configmaps/slipway-ledger');
const holdEviction = () => cluster.faults.hold({ path: '/eviction' });
const waitsFor = (scene: Scene, run: string, node: string, what: RegExp) =>
  scene.until(run, (status) => what.test(nodeIn(status, node)?.wait?.on ?? ''));

function connect() {
  const api = new KubeApi(loadAccess({ name: 'dev', kubeconfig: cluster.kubeconfig, context: cluster.context }, {}));
  onTestFinished(() => api.close());
  return api;
}

describe('a change to the ledger', () => {
  const newStore = () => new LedgerStore(connect(), 'kube-system', async () => {});
  const add = (store: LedgerStore, amount: number) => store.notes.update<number>('sum', (sum = 0) => sum + amount);

  it('needs no read while nobody else writes, and loses nothing when somebody has', async () => {
    const [ours, theirs] = [newStore(), newStore()];
    await add(ours, 1);
    const reads = cluster.faults.delay({ method: 'GET', path: 'slipway-ledger' }, 0).hits;
    expect([await add(ours, 10), reads.length]).toEqual([11, 0]);
    await add(theirs, 100);
    expect(await add(ours, 1000)).toBe(1111);
    await deleteLedger();
    await add(ours, 10_000);
    expect((await ledgerOf(cluster)).notes).toEqual({ sum: 11_111 });
  });

  it('is neither skipped nor refused on the word of an old version', async () => {
    const [ours, theirs] = [newStore(), newStore()];
    await add(ours, 1);
    await add(theirs, 1);
    await ours.notes.update('sum', () => 1);
    expect((await ledgerOf(cluster)).notes).toEqual({ sum: 1 });
    await add(theirs, 1);
    const requireTwo = (sum) => {
      if (sum !== 2) throw new Error(`The sum is ${sum}`);
      return 3;
    };
    expect(await ours.notes.update('sum', requireTwo)).toBe(3);
  });
});

describe('with silent watches', () => {
  it('finishes a sound node, and takes none past the budget or the gates once another has died', async () => {
    const scene = sceneWith({ budgetTimeout: '1s', health: { grace: '1s' } });
    await Promise.all([addNodes(cluster, 'n1', 'n2', 'n3'), scene.worker()]);
    await createDeployment(cluster, 'web', { prefer: 'n1' });
    cluster.faults.silenceWatches();
    const restoring = cluster.faults.holdReply({ method: 'PATCH', body: '"slipway/maintenance":null' });
    const run = await scene.startMaintaining(['n1', 'n2']);
    await restoring.reached;
    cluster.machines.get('n3').powerOff();
    await eventually(async () => !isReady(await getNode(cluster, 'n3')));
    restoring.release();

    const paused = await scene.until(run, ({ state }) => state === 'paused');
    expect([statesOf(paused).n1, paused.pause?.on]).toEqual(['done', expect.stringContaining('n3')]);
    await scene.slipway.steer.resume(run, { ...BY, rebaseline: true });

    expect(nodeIn(await scene.result(run), 'n2')?.message).toMatch(/n3 \(NotReady\)/);
    expect(rebootCounts(cluster)).toEqual({ n1: 1, n2: 0, n3: 0 });
  });

  it('does not turn a node away for a place that another run has lost since', async () => {
    const scene = sceneWith();
    await Promise.all([addNodes(cluster, 'n1'), scene.worker()]);
    cluster.faults.silenceWatches();
    await scene.result(await scene.startMaintaining(['n1'], { hold: true }));
    const checking = ['/nodes/n1', 'spec.nodeName'].map((path) =>
      cluster.faults.hold({ method: 'GET', path, times: 1 }),
    );
    const run = await scene.startMaintaining(['n1']);
    await Promise.all(checking.map(({ reached }) => reached));
    expect((await scene.cli('recover', 'n1', '--yes')).code).toBe(0);
    for (const { release } of checking) release();

    expect(statesOf(await scene.result(run))).toEqual({ n1: 'done' });
    const { nodes } = await scene.slipway.run(run).report();
    expect(nodes.map(({ outcome }) => outcome)).toEqual(['done']);
  });

  it('proves a long list current without listing it, and lists it only when the watch has missed a change', async () => {
    const path = '/api/v1/namespaces/default/configmaps';
    const create = (name: string) => cluster.api.create(path, { metadata: { name, labels: { many: 'yes' } } });
    onTestFinished(() => cluster.api.delete(`${path}?labelSelector=many`));
    const oldest = Number((await create('oldest')).metadata.resourceVersion);
    for (let batch = 0; batch < 11; batch++)
      await Promise.all([...Array(50).keys()].map((n) => create(`m${batch}-${n}`)));
    const mirror = new Mirror<ConfigMap>(connect(), path, { query: { labelSelector: 'many' } });
    onTestFinished(() => mirror.close());
    const lists = cluster.faults.delay({ path: 'limit=2000' }, 0).hits;
    const afresh = () => mirror.catchUp().then(async () => (await mirror.items()).length);
    await mirror.items();

    const watches = cluster.faults.delay({ path: /timeoutSeconds=1&/ }, 0).hits;
    await create('heard');
    await addNodes(cluster, 'of-another-kind');
    expect([await afresh(), lists.length]).toEqual([552, 1]);
    // A large cluster's server takes longer to search its history than such a watch lasts.
    const starts = watches.map((watch) => Number(watch.path.match(/resourceVersion=(\d+)/)[1]));
    expect(starts).toHaveLength(2);
    expect(Math.min(...starts)).toBeGreaterThan(oldest);
    cluster.faults.silenceWatches();
    await create('unheard');
    expect([await afresh(), lists.length]).toEqual([553, 2]);
  });
});

describe('with a record deleted', () => {
  it('counts a marked node against the budget, and both runs finish in turn', async () => {
    const scene = sceneWith();
    await Promise.all([addNodes(cluster, 'n1', 'n2', 'n3'), scene.worker()]);
    const tainting = cluster.faults.holdReply({ method: 'PATCH', body: MAINTENANCE_TAINT });
    const first = await scene.startMaintaining(['n1']);
    await tainting.reached;
    await deleteLedger();
    const second = await scene.startMaintaining(['n2']);
    await waitsFor(scene, second, 'n2', /a place in the budget of 1, taken by n1/);
    tainting.release();

    const results = await Promise.all([first, second].map(scene.result));
    expect(results.map(statesOf)).toEqual([{ n1: 'done' }, { n2: 'done' }]);
    expect([await mostOutAtOnce(cluster), (await ledgerOf(cluster)).places]).toEqual([1, {}]);
  });

  it('puts each node back, with one reboot, whichever of its writes the mark is deleted after', async () => {
    const writes = {
      taint: MAINTENANCE_TAINT,
      cordon: '"unschedulable":true',
      intent: 'bootId',
      uncordon: '"unschedulable":false',
    };
    const names = Object.keys(writes);
    const scene = sceneWith({ maxUnavailable: '100%' });
    await Promise.all([addNodes(cluster, ...names, 'spare'), scene.worker()]);
    const looks = () => Promise.all(names.map((name) => appearance(cluster, name)));
    const before = await looks();
    const mischief = Object.entries(writes).map(async ([node, body]) => {
      const { reached, release } = cluster.faults.holdReply({ method: 'PATCH', path: `/nodes/${node}`, body });
      await reached;
      await deleteMark(node).finally(release);
    });

    const [status] = await Promise.all([scene.maintain(...names), ...mischief]);

    expect(status.counts).toEqual({ done: 4 });
    expect(await looks()).toEqual(before);
    expect(rebootCounts(cluster)).toEqual({ taint: 1, cordon: 1, intent: 1, uncordon: 1, spare: 0 });
  });

  it('lifts its taint though the mark is deleted under the patch that was to lift it', async () => {
    const scene = sceneWith();
    await Promise.all([addNodes(cluster, 'n1'), scene.worker()]);
    const before = await appearance(cluster, 'n1');
    const cordoning = cluster.faults.hold({
      method: 'PATCH',
      path: '/nodes/n1',
      body: '"unschedulable":true',
      times: 1,
    });
    const run = await scene.startMaintaining(['n1']);
    await cordoning.reached;
    await deleteMark('n1').finally(cordoning.release);

    expect((await scene.result(run)).counts).toEqual({ done: 1 });
    expect(await appearance(cluster, 'n1')).toEqual(before);
  });
});

describe('an ending', () => {
  it("uncordons a node whose mark was deleted, and does not call another's cordon as it was found", async () => {
    const scene = sceneWith({ maxUnavailable: 3 });
    await Promise.all([addNodes(cluster, 'n1', 'n2', 'n3'), scene.worker()]);
    await createDeployment(cluster, 'web', { prefer: 'n1' });
    const before = await appearance(cluster, 'n1');
    const eviction = holdEviction();
    const tainting = cluster.faults.holdReply({
      method: 'PATCH',
      path: '/nodes/n2',
      body: MAINTENANCE_TAINT,
    });
    const run = await scene.startMaintaining(['n1', 'n2']);
    await Promise.all([eviction.reached, tainting.reached]);
    await Promise.all([deleteMark('n1'), patchNode(cluster, 'n2', { spec: { unschedulable: true } })]);

    await scene.slipway.steer.abort(run, BY);
    await scene.until(run, (status) => statesOf(status).n1 === 'aborted');
    tainting.release();

    const status = await scene.result(run);
    expect(nodeIn(status, 'n1')?.message).toMatch(/as it was found/);
    expect(await appearance(cluster, 'n1')).toEqual(before);
    expect(nodeIn(status, 'n2')?.message).toMatch(/but somebody else has cordoned the node\.$/);
  });

  it('cordons a quarantined node whose own cordon an administrator has lifted, and releases it with no ledger', async () => {
    const scene = sceneWith({ reboot: { timeout: '2s' } });
    await Promise.all([addNodes(cluster, 'n1', 'n2'), scene.worker()]);
    await patchNode(cluster, 'n1', { spec: { unschedulable: true } });
    const machine = cluster.machines.get('n1');
    machine.behaviour.neverReturns = true;
    const run = await scene.startMaintaining(['n1']);
    await eventually(() => !machine.up);
    await patchNode(cluster, 'n1', { spec: { unschedulable: false } });

    expect(statesOf(await scene.result(run))).toEqual({ n1: 'quarantined' });
    expect((await appearance(cluster, 'n1')).cordoned).toBe(true);
    await deleteLedger();
    expect((await scene.cli('release', 'n1')).code).toBe(0);
    expect((await appearance(cluster, 'n1')).cordoned).toBe(false);
  });
});

it('keeps the balancer wait and the time for the reboot when workers with wrong clocks take over', async () => {
  const scene = sceneWith({ loadBalancers: { wait: '4s' }, reboot: { timeout: '2m' } });
  const workerAt = async (minutes: number) => {
    const worker = scene.spawn(['worker'], skewedClock(minutes * 60_000));
    await worker.says(/Worker started/);
    return worker;
  };
  const [behind] = await Promise.all([workerAt(-3), addNodes(cluster, 'n1', 'n2')]);
  cluster.machines.get('n1').behaviour.neverReturns = true;
  const leaving = cluster.faults.delay(
    { method: 'PATCH', path: '/nodes/n1', body: 'deregisteredAt', times: 1 },
    0,
  ).reached;
  const cordoning = cluster.faults.delay({ method: 'PATCH', body: '"unschedulable":true' }, 0).reached;
  const run = await scene.startMaintaining(['n1']);
  const [left, cordoned] = await Promise.all([leaving, cordoning].map((reached) => reached.then(() => Date.now())));
  expect(cordoned - left).toBeGreaterThanOrEqual(4000);
  await waitsFor(scene, run, 'n1', /a new boot ID/);
  await behind.kill('SIGTERM');
  await (await workerAt(3)).says(/n1: verify/);

  const { wait } = await eventually(async () => {
    const node = nodeIn(await scene.slipway.runs.status(run), 'n1');
    return Date.parse(node?.wait?.since ?? '') > Date.now() && node;
  });
  expect(Date.parse(wait?.until ?? '') - Date.parse(wait?.since ?? '')).toBeGreaterThan(45_000);
  cluster.machines.get('n1').powerOn();
  expect(statesOf(await scene.result(run))).toEqual({ n1: 'done' });
});

it('explains a 429 that asks for an hour, obeys an abort meanwhile, and is not stopped by a log that throws', async () => {
  const scene = sceneWith();
  const fail = () => {
    throw new Error('The disk is full');
  };
  const env = { TEMPORAL_ADDRESS: temporal.address };
  onTestFinished((await startWorker({ file: scene.path, env, log: { info: fail, warn: fail } })).stop);
  await addNodes(cluster, 'n1', 'n2');
  const before = await appearance(cluster, 'n1');
  cluster.faults.throttle({ method: 'PATCH', body: '"unschedulable":true' }, 3600);
  const run = await scene.startMaintaining(['n1']);
  await waitsFor(scene, run, 'n1', /an API to answer in cordon|throttles Slipway/);

  await scene.slipway.steer.abort(run, BY);

  expect(statesOf(await scene.result(run))).toEqual({ n1: 'aborted' });
  expect(await appearance(cluster, 'n1')).toEqual(before);
});
