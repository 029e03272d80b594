import { describe, expect, it } from 'vitest';
import { createDeployment, createPdb } from '../../sandbox/workloads.js';
import { createTightApp, deploymentPath, nodeNames, replicasOf, watchReadyPods } from '../support/blocked.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, appearance, ledgerOf, patchNode, rebootCounts, writes } from '../support/records.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const AUTOSCALERS = '/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers';
const ZONE = 'topology.kubernetes.io/zone';
const CORDON = { method: 'PATCH', body: '"unschedulable":true' };

function sceneWith(remedies: string[], policy: object = {}, provider: object = {}) {
  const clusters = { dev: { provider: { ...cluster.commandProvider(), ...provider } } };
  const file = { clusters, policy: { drain: { timeout: '20s', remedies }, ...policy } };
  return createScene({ temporal, clusters: { dev: cluster }, file });
}

async function scalings(name: string) {
  const own = (await writes(cluster)).filter((entry) => entry.name === name);
  return own.map(({ body }) => (body as { spec: object }).spec);
}

describe('add-replica', () => {
  it("keeps single pods serving, goes through an autoscaler's minimum, and leaves a number that somebody changed", async () => {
    await addNodes(cluster, 'a', 'b');
    await Promise.all(['plain', 'scaled', 'changed'].map((name) => createTightApp(cluster, name, { prefer: 'a' })));
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'scaled' };
    await cluster.api.create(AUTOSCALERS, {
      metadata: { name: 'hpa' },
      spec: { scaleTargetRef, minReplicas: 1, maxReplicas: 4 },
    });
    const fewestReady = await Promise.all(['plain', 'scaled'].map((name) => watchReadyPods(cluster, name)));
    const scene = sceneWith(['add-replica']);
    await scene.worker();

    const cordon = cluster.faults.hold(CORDON);
    const run = await scene.startMaintaining(['a']);
    await cordon.reached;
    await cluster.api.patch(deploymentPath('changed'), { spec: { replicas: 3 } });
    cordon.release();

    expect(nodeIn(await scene.result(run), 'a')?.record).toMatchObject({ outcome: 'done', remedies: ['add-replica'] });
    expect(fewestReady.map((fewest) => fewest())).toEqual([1, 1]);
    expect(await scalings('plain')).toEqual([{ replicas: 2 }, { replicas: 1 }]);
    expect(await scalings('hpa')).toEqual([{ minReplicas: 2 }, { minReplicas: 1 }]);
    expect([await replicasOf(cluster, 'scaled'), await replicasOf(cluster, 'changed')]).toEqual([1, 3]);
    expect((await ledgerOf(cluster)).raised).toEqual({});
  });

  it('keeps the number up until the last of two nodes that share a Deployment is done', async () => {
    await addNodes(cluster, 'a', 'b');
    const selector = { matchLabels: { app: 'web' } };
    const spread = { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' as const };
    await createTightApp(cluster, 'web', {
      replicas: 2,
      spec: { topologySpreadConstraints: [{ ...spread, labelSelector: selector }] },
    });
    await addNodes(cluster, 'c');
    const fewestReady = await watchReadyPods(cluster, 'web');
    const scene = sceneWith(['add-replica'], { maxUnavailable: 2 });
    await scene.worker();

    // The second node is planned while the first one's extra pod is there, and drains after the first has finished.
    const cordonOfA = cluster.faults.hold({ ...CORDON, path: '/nodes/a' });
    const cordonOfB = cluster.faults.hold({ ...CORDON, path: '/nodes/b' });
    const first = await scene.startMaintaining(['a']);
    await cordonOfA.reached;
    const second = await scene.startMaintaining(['b']);
    await cordonOfB.reached;
    cordonOfA.release();
    expect(statesOf(await scene.result(first))).toEqual({ a: 'done' });
    expect(await replicasOf(cluster, 'web')).toBe(3);
    cordonOfB.release();

    expect(statesOf(await scene.result(second))).toEqual({ b: 'done' });
    expect(await scalings('web')).toEqual([{ replicas: 3 }, { replicas: 2 }]);
    expect(fewestReady()).toBe(2);
  });
});

it('undoes an added node and an added replica after a failure, after an abort, and in slipway recover', async () => {
  await addNodes(cluster, 'a');
  await createTightApp(cluster, 'web');
  const before = await appearance(cluster, 'a');
  const fewestReady = await watchReadyPods(cluster, 'web');
  const scene = sceneWith(['add-replica', 'add-node']);
  const worker = await scene.worker();
  const expectUndone = async () => {
    expect(await nodeNames(cluster)).toEqual(['a']);
    expect(await replicasOf(cluster, 'web')).toBe(1);
    expect(await appearance(cluster, 'a')).toEqual(before);
    const { places, raised } = await ledgerOf(cluster);
    expect([places, raised]).toEqual([{}, {}]);
  };
  const stallInEviction = async () => {
    const refusal = cluster.faults.answer({ path: '/eviction' }, 429);
    const run = await scene.startMaintaining(['a']);
    await refusal.reached;
    expect([await nodeNames(cluster), await replicasOf(cluster, 'web')]).toEqual([['a', 'a-extra-1'], 2]);
    return { run, refusal };
  };

  cluster.faults.answer({ ...CORDON, times: 1 }, 403);
  expect(nodeIn(await scene.maintain('a'), 'a')?.record).toMatchObject({
    outcome: 'failed',
    remedies: ['add-node', 'add-replica'],
  });
  await expectUndone();

  const aborted = await stallInEviction();
  await scene.slipway.steer.abort(aborted.run, BY);
  await scene.until(aborted.run, (status) => nodeIn(status, 'a')?.step === 'restore');
  aborted.refusal.remove();
  expect(statesOf(await scene.result(aborted.run))).toEqual({ a: 'aborted' });
  await expectUndone();

  const abandoned = await stallInEviction();
  await worker.stop();
  abandoned.refusal.remove();
  expect(await scene.spawn(['recover', '--yes'], { TEMPORAL_ADDRESS: '' }).finished).toMatchObject({ code: 0 });
  await expectUndone();
  expect([fewestReady(), rebootCounts(cluster)]).toEqual([1, { a: 0 }]);
});

describe('add-node', () => {
  async function oneBlockedNode() {
    await addNodes(cluster, 'a');
    await createDeployment(cluster, 'dns', { replicas: 2 });
    await createPdb(cluster, 'dns', { minAvailable: 1 });
  }

  async function nodesCreated() {
    const created = (await cluster.audit()).filter(({ verb, resource }) => verb === 'create' && resource === 'nodes');
    return created.map(({ name }) => name);
  }

  it('adds one node through lost replies and a killed worker, and retires it though a pod there cannot be evicted', async () => {
    await oneBlockedNode();
    await createDeployment(cluster, 'frozen');
    await createPdb(cluster, 'frozen', { maxUnavailable: 0 });
    const scene = sceneWith(['add-node', 'accept-downtime']);
    const lostReply = cluster.faults.dropReply({ path: 'configmaps', body: 'requestedAt' });
    const lostName = cluster.faults.disconnect({ path: 'configmaps', body: 'a-extra-1', times: 1 });
    const marking = cluster.faults.hold({ path: '/nodes/a-extra-1', body: 'temporary-for' });
    const worker = await scene.workerProcess();
    const run = await scene.startMaintaining(['a']);
    await marking.reached;
    await worker.kill('SIGKILL');
    marking.drop();
    await scene.worker();

    expect(nodeIn(await scene.result(run), 'a')?.record).toMatchObject({
      outcome: 'done',
      remedies: ['add-node', 'accept-downtime'],
    });
    expect([lostReply.hits.length, lostName.hits.length]).toEqual([1, 1]);
    expect(await nodesCreated()).toEqual(['a', 'a-extra-1']);
    expect(rebootCounts(cluster)).toEqual({ a: 1 });
  });

  it('removes the new node again, and evicts nothing, when it has come up where it cannot help', async () => {
    await cluster.machines.add({ name: 'a', zone: 'east' });
    await createDeployment(cluster, 'db', { replicas: 2, spec: { nodeSelector: { [ZONE]: 'east' } } });
    await createPdb(cluster, 'db', { minAvailable: 1 });
    const scene = sceneWith([], { drain: { timeout: '2s', remedies: ['add-node', 'accept-downtime'] } });
    await scene.worker();
    const marking = cluster.faults.hold({ path: '/nodes/a-extra-1', body: 'temporary-for', times: 1 });
    const run = await scene.startMaintaining(['a']);
    await marking.reached;
    await patchNode(cluster, 'a-extra-1', { metadata: { labels: { [ZONE]: 'west' } } });
    marking.release();

    const { state, message } = nodeIn(await scene.result(run), 'a') ?? {};
    expect([state, message]).toEqual(['skipped', expect.stringMatching(/default\/db.*a-extra-1 did not change that/)]);
    expect([await nodesCreated(), await nodeNames(cluster)]).toEqual([['a', 'a-extra-1'], ['a']]);
    expect((await writes(cluster)).filter(({ subresource }) => subresource === 'eviction')).toEqual([]);
  });

  it("leaves alone a machine that has since taken the temporary node's name", async () => {
    await oneBlockedNode();
    const scene = sceneWith(['add-node']);
    await scene.worker();
    const uncordon = cluster.faults.hold({ method: 'PATCH', path: '/nodes/a', body: '"unschedulable":false' });
    const run = await scene.startMaintaining(['a']);
    await uncordon.reached;
    await cluster.machines.remove('a-extra-1');
    await addNodes(cluster, 'a-extra-1');
    uncordon.release();

    expect(nodeIn(await scene.result(run), 'a')?.record?.warnings.join()).toMatch(
      /a-extra-1 is no longer the Node that was added/,
    );
    expect(await nodeNames(cluster)).toEqual(['a', 'a-extra-1']);
  });

  it('fails at once, and removes nothing, when the program names a node that was there before', async () => {
    await oneBlockedNode();
    await cluster.machines.add({ name: 'other', taints: [{ key: 'reserved', effect: 'NoSchedule' }] });
    const scene = sceneWith(['add-node'], {}, { addNode: ['echo', 'other'] });
    await scene.worker();

    const { state, message } = nodeIn(await scene.maintain('a'), 'a') ?? {};
    expect([state, message]).toEqual(['failed', expect.stringMatching(/other .* there before.* as it was found/)]);
    expect(await nodeNames(cluster)).toEqual(['a', 'other']);
    expect((await ledgerOf(cluster)).places).toEqual({});
  });
});
