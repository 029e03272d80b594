import { describe, expect, it } from 'vitest';
import { createDeployment, createPdb } from '../../sandbox/workloads.js';
import {
  createSystemPods,
  createTightApp,
  deploymentPath,
  nodeNames,
  pdbWrites,
  readyPods,
  watchReadyPods,
} from '../support/blocked.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import {
  addNodes,
  appearance,
  changesMade,
  getNode,
  ledgerOf,
  podsOn,
  rebootCounts,
  writes,
} from '../support/records.js';
import { createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const sceneWith = (drain: object = {}) =>
  createScene({ temporal, clusters: { dev: cluster }, file: { policy: { drain: { timeout: '20s', ...drain } } } });

describe('one node whose DNS pods can never leave', () => {
  it('is not touched by default, and is maintained once a remedy is allowed, with the PDB never written', async () => {
    await addNodes(cluster, 'a');
    await createSystemPods(cluster);
    const before = await appearance(cluster, 'a');
    const scene = sceneWith();
    await scene.worker();

    const refused = await scene.cli('maintain', 'a', '--yes');
    expect(refused.code).toBe(3);
    expect(refused.output).toMatch(/kube-system\/coredns[\s\S]*add-node or accept-downtime/);
    expect(await changesMade(cluster)).toEqual([]);

    scene.rewrite({ policy: { drain: { timeout: '20s', remedies: ['add-node', 'accept-downtime'] } } });
    const fewestReady = await watchReadyPods(cluster, 'coredns');
    expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({ state: 'done', record: { remedies: ['add-node'] } });
    expect(fewestReady()).toBe(1);
    expect(await nodeNames(cluster)).toEqual(['a']);
    expect(rebootCounts(cluster)).toEqual({ a: 1 });

    scene.rewrite({ policy: { drain: { timeout: '20s', remedies: ['accept-downtime'] } } });
    const { record } = nodeIn(await scene.maintain('a'), 'a') ?? {};
    expect(record).toMatchObject({ outcome: 'done', podsDeleted: [expect.stringContaining('coredns')] });
    const removals = (await writes(cluster)).filter(({ resource }) => resource === 'pods');
    expect(removals.filter(({ verb }) => verb === 'delete')).toEqual([removals.at(-1)]);
    expect(removals.at(-1)?.text).not.toContain('gracePeriodSeconds');
    expect(rebootCounts(cluster)).toEqual({ a: 2 });
    expect([await readyPods(cluster, 'coredns'), await readyPods(cluster, 'network')]).toEqual([2, 1]);
    expect(await appearance(cluster, 'a')).toEqual(before);
    expect(await pdbWrites(cluster)).toEqual([]);
    expect((await ledgerOf(cluster)).places).toEqual({});
  });
});

it('skips blocked nodes untouched, and gives each one more turn after the others', async () => {
  await addNodes(cluster, 'a', 'b', 'c');
  await Promise.all([
    createTightApp(cluster, 'mended', { prefer: 'a' }),
    createTightApp(cluster, 'stuck', { prefer: 'b' }),
  ]);
  const scene = sceneWith();
  await scene.worker();
  const lastNode = cluster.faults.hold({ method: 'PATCH', path: '/nodes/c' });
  const run = await scene.start();
  await lastNode.reached;
  await scene.until(run, (status) => statesOf(status).a === 'deferred' && statesOf(status).b === 'deferred');
  await cluster.api.delete('/apis/policy/v1/namespaces/default/poddisruptionbudgets/mended');
  lastNode.release();

  expect(statesOf(await scene.result(run))).toEqual({ a: 'done', b: 'skipped', c: 'done' });
  expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0, c: 1 });
  expect((await changesMade(cluster)).filter(({ name }) => name === 'b' || name?.startsWith('stuck'))).toEqual([]);
  expect(scene.logged.filter(({ msg }) => msg.startsWith('b skipped'))).not.toEqual([]);
});

it('waits for a PDB that the policy names: for a bounded time, and until its operator has moved the primary', async () => {
  await addNodes(cluster, 'a', 'b');
  await createTightApp(cluster, 'db-primary', { prefer: 'a' });
  const before = await appearance(cluster, 'a');
  const scene = sceneWith({ timeout: '1s', waitForPdbs: ['default/*-primary'] });
  await scene.worker();

  const stalled = nodeIn(await scene.maintain('a'), 'a');
  expect(stalled).toMatchObject({
    state: 'failed',
    message: expect.stringMatching(/Gave up.*db-primary.*as it was found/),
  });
  expect(await appearance(cluster, 'a')).toEqual(before);
  expect(rebootCounts(cluster)).toEqual({ a: 0, b: 0 });

  scene.rewrite({ policy: { drain: { timeout: '20s', waitForPdbs: ['default/*-primary'] } } });
  const run = await scene.startMaintaining(['a']);
  await eventually(async () => (await getNode(cluster, 'a')).spec.unschedulable);
  await cluster.api.patch(deploymentPath('db-primary'), { spec: { replicas: 2 } });
  expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
  expect(await pdbWrites(cluster)).toEqual([]);
});

it('does not wait afterwards for a workload that was crash-looping before', async () => {
  await addNodes(cluster, 'a', 'b');
  const annotations = { 'sandbox.slipway/crash-loop': 'true' };
  await createDeployment(cluster, 'broken', { replicas: 2, prefer: 'a', annotations, wait: false });
  await eventually(async () => (await podsOn(cluster, 'a')).filter(({ status }) => status?.phase === 'Running')[1]);
  await createPdb(cluster, 'broken', { minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' });
  const scene = sceneWith();
  await scene.worker();

  expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
  expect(await readyPods(cluster, 'broken')).toBe(0);
});

it('finishes when its worker goes down with the only node, and blocks when Temporal would', async () => {
  await addNodes(cluster, 'a');
  const spec = { tolerations: [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }] };
  await createDeployment(cluster, 'slipway', { labels: { 'app.kubernetes.io/name': 'slipway' }, spec });
  const machine = cluster.machines.get('a');
  machine.behaviour.neverReturns = true;
  const scene = sceneWith({ remedies: ['accept-downtime'] });
  const worker = await scene.worker();
  const run = await scene.startMaintaining(['a']);
  await eventually(() => !machine.up);
  await worker.stop();
  machine.powerOn();
  await scene.worker();
  expect(nodeIn(await scene.result(run), 'a')?.record).toMatchObject({ outcome: 'done', podsEvicted: [] });

  const containers = [{ name: 'server', image: 'temporalio/server:1.31' }];
  await createDeployment(cluster, 'temporal', { spec: { containers } });
  const { record } = nodeIn(await scene.maintain('a'), 'a') ?? {};
  expect(record).toMatchObject({ outcome: 'skipped', reasons: [{ code: 'temporal-no-room' }] });
  expect(rebootCounts(cluster)).toEqual({ a: 1 });
});
