import { expect, it } from 'vitest';
import type { Pod, VolumeAttachment } from '../../core/objects/kinds.js';
import {
  createDaemonSet,
  createDeployment,
  createPdb,
  createPod,
  createServiceAccount,
  createStatefulSet,
  createVolume,
  POD_BEHAVIOUR,
} from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, appearance, changesMade, ledgerOf, podsOn, rebootCounts } from '../support/records.js';
import { createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

async function twoNodes(policy: object = {}, settings: object = {}) {
  const scene = createScene({ temporal, clusters: { dev: cluster }, file: { policy, clusters: { dev: settings } } });
  await Promise.all([addNodes(cluster, 'a', 'b'), scene.worker()]);
  return scene;
}

async function evictions() {
  return (await cluster.audit()).filter(({ subresource }) => subresource === 'eviction');
}

it('evicts ordinary pods, then critical ones, then its own, and leaves finished, mirror and DaemonSet pods', async () => {
  const scene = await twoNodes();
  const onA = { spec: { nodeName: 'a' } };
  await Promise.all([
    createDeployment(cluster, 'app', {
      prefer: 'a',
      annotations: { [POD_BEHAVIOUR.stopDelay]: '500ms' },
      spec: { volumes: [{ name: 'cache', emptyDir: {} }] },
    }),
    createDeployment(cluster, 'kube-system/dns', {
      prefer: 'a',
      spec: { priorityClassName: 'system-cluster-critical' },
    }),
    createDeployment(cluster, 'worker', { prefer: 'a', labels: { 'app.kubernetes.io/name': 'slipway' } }),
    createDaemonSet(cluster, 'agent'),
    createPod(cluster, 'job', { ...onA, annotations: { [POD_BEHAVIOUR.finish]: 'Succeeded' } }),
    createPod(cluster, 'static', {
      spec: { nodeName: 'a', automountServiceAccountToken: false },
      annotations: { 'kubernetes.io/config.mirror': 'x' },
    }),
  ]);

  const node = nodeIn(await scene.maintain('a'), 'a');

  const asked = await evictions();
  expect(asked.map(({ name }) => name?.split('-')[0])).toEqual(['app', 'dns', 'worker']);
  expect((asked[1]?.time ?? 0) - (asked[0]?.time ?? 0)).toBeGreaterThanOrEqual(500);
  expect(node?.state).toBe('done');
  expect(node?.record?.warnings.join()).toMatch(/emptyDir/);
  expect((await podsOn(cluster, 'a')).map(({ metadata }) => metadata.name.split('-')[0]).sort()).toEqual([
    'agent',
    'job',
    'static',
  ]);
});

it('is blocked by a pod with no controller, untouched, unless the policy allows its loss', async () => {
  const scene = await twoNodes();
  await createPod(cluster, 'lonely', { spec: { nodeName: 'a' } });

  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({
    state: 'skipped',
    message: expect.stringMatching(/default\/lonely/),
  });
  expect(await changesMade(cluster)).toEqual([]);

  scene.rewrite({ policy: { drain: { allowUnmanagedPods: true } } });
  expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
});

it('names both PDBs of a pod: after a wait if one came during the drain, and untouched if both were there', async () => {
  const scene = await twoNodes({ drain: { timeout: '2s' } });
  await createDeployment(cluster, 'web', { prefer: 'a' });
  await createPdb(cluster, 'web', { maxUnavailable: 1 });
  const before = await appearance(cluster, 'a');
  const cordon = cluster.faults.hold({ method: 'PATCH', body: '"unschedulable":true' });
  const run = await scene.startMaintaining(['a']);
  await cordon.reached;
  await createPdb(cluster, 'second', { app: 'web', maxUnavailable: 1 });
  cordon.release();

  const bothNamed = expect.stringMatching(/PDBs (default\/)?(second|web) and (default\/)?(second|web) select/);
  expect(nodeIn(await scene.result(run), 'a')).toMatchObject({ state: 'failed', message: bothNamed });
  expect(await appearance(cluster, 'a')).toEqual(before);
  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({ state: 'skipped', message: bothNamed });
  expect(new Set((await evictions()).map(({ code }) => code))).toEqual(new Set([500]));
});

it('asks again while a webhook is down or denies the eviction', async () => {
  const scene = await twoNodes();
  await createDeployment(cluster, 'web', { prefer: 'a' });
  const down = cluster.faults.answer({ path: '/eviction', times: 1 }, 500, 'failed calling webhook');
  const denies = cluster.faults.answer({ path: '/eviction', times: 1 }, 403, 'admission webhook denied the request');

  expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
  expect([down.hits.length, denies.hits.length]).toEqual([1, 1]);
});

it('fails at once without the right to evict, and puts the node back', async () => {
  const token = await createServiceAccount(cluster, 'almost', [
    { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: [''], resources: ['nodes', 'configmaps', 'events'], verbs: ['create', 'patch'] },
  ]);
  const scene = await twoNodes({}, { kubeconfig: cluster.kubeconfigFor(token) });
  await createDeployment(cluster, 'web', { prefer: 'a' });
  const before = await appearance(cluster, 'a');

  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({
    state: 'failed',
    message: expect.stringMatching(/RBAC.*pods\/eviction/),
  });
  expect((await evictions()).map(({ code }) => code)).toEqual([403]);
  expect(await appearance(cluster, 'a')).toEqual(before);
});

it('keeps no place in the budget when it may not patch nodes at all', async () => {
  const scene = await twoNodes();
  cluster.faults.answer({ method: 'PATCH', path: '/nodes/' }, 403, 'cannot patch resource "nodes"');

  expect(nodeIn(await scene.maintain('a'), 'a')?.message).toMatch(/cannot patch.*as it was found/);
  expect((await ledgerOf(cluster)).places).toEqual({});
});

it('names the finalizer that keeps a pod, never removes it, and does not reboot', async () => {
  const scene = await twoNodes({ drain: { timeout: '2s' } });
  await createDeployment(cluster, 'web', { prefer: 'a', finalizers: ['example.com/backup'] });

  expect(nodeIn(await scene.maintain('a'), 'a')?.message).toMatch(/finalizer example.com\/backup.*as it was found/);
  expect(rebootCounts(cluster).a).toBe(0);
  expect((await podsOn(cluster, 'a'))[0]?.metadata.finalizers).toEqual(['example.com/backup']);
});

it('spares a pod that became protected after the check, and records the pods that it did evict', async () => {
  const scene = await twoNodes({ drain: { timeout: '2s' } });
  await Promise.all(['web', 'backup'].map((name) => createDeployment(cluster, name, { prefer: 'a' })));
  const [backup, web] = (await podsOn(cluster, 'a')).map(({ metadata }) => metadata.name);
  const cordon = cluster.faults.hold({ method: 'PATCH', body: '"unschedulable":true' });
  const run = await scene.startMaintaining(['a']);
  await cordon.reached;
  const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
  await cluster.api.patch(`/api/v1/namespaces/default/pods/${backup}`, { metadata: { annotations } });
  cordon.release();

  expect(nodeIn(await scene.result(run), 'a')?.record).toMatchObject({
    outcome: 'failed',
    message: expect.stringContaining(`${backup} (it must not be disrupted`),
    podsEvicted: [`default/${web}`],
  });
  expect((await evictions()).map(({ name }) => name)).toEqual([web]);
});

it('does not evict Temporal once the only other node that could run it has gone out of service', async () => {
  const scene = await twoNodes({ maxUnavailable: 2 });
  const labels = { 'app.kubernetes.io/name': 'temporal', 'app.kubernetes.io/component': 'frontend' };
  await createDeployment(cluster, 'temporal', { prefer: 'a', labels });
  const before = await appearance(cluster, 'a');
  const cordonOfA = cluster.faults.hold({ method: 'PATCH', path: '/nodes/a', body: '"unschedulable":true' });
  const taintOfB = cluster.faults.hold({ method: 'PATCH', path: '/nodes/b' });
  const first = await scene.startMaintaining(['a']);
  await cordonOfA.reached;
  await scene.startMaintaining(['b']);
  await taintOfB.reached;
  cordonOfA.release();

  expect(nodeIn(await scene.result(first), 'a')?.record).toMatchObject({ reasons: [{ code: 'temporal-no-room' }] });
  expect([await evictions(), await appearance(cluster, 'a')]).toEqual([[], before]);
  taintOfB.drop();
});

it('lets a pod take a grace period that is longer than the drain time-out', async () => {
  const scene = await twoNodes({ drain: { timeout: '1s' } });
  await createDeployment(cluster, 'slow', { prefer: 'a', annotations: { [POD_BEHAVIOUR.stopDelay]: '2500ms' } });

  expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
});

it('warns of a pinned pod, and waits for it after the uncordon and not before the reboot', async () => {
  const scene = await twoNodes();
  await createVolume(cluster, 'disk', { localTo: 'a' });
  await createStatefulSet(cluster, 'db', { claims: ['disk'], annotations: { [POD_BEHAVIOUR.startDelay]: '700ms' } });

  const node = nodeIn(await scene.maintain('a'), 'a');

  expect(node?.record?.warnings.join()).toMatch(/default\/db.*down until/);
  const pod = await cluster.api.get<Pod>('/api/v1/namespaces/default/pods/db-0');
  expect(pod.status?.conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
  expect(node?.state).toBe('done');
});

it('reboots only once volumes have detached, and not at all if they never do', async () => {
  const scene = await twoNodes({ drain: { volumeTimeout: '3s' } });
  cluster.timings.volumeDetach = 1000;
  await createVolume(cluster, 'disk');
  await createStatefulSet(cluster, 'db', { claims: ['disk'], prefer: 'a' });
  const attachedTo = async (node: string) =>
    (await cluster.api.list<VolumeAttachment>('/apis/storage.k8s.io/v1/volumeattachments')).some(
      ({ spec }) => spec.nodeName === node,
    );
  await eventually(() => attachedTo('a'));

  expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
  const detached = (await cluster.audit()).find(
    ({ resource, verb }) => resource === 'volumeattachments' && verb === 'delete',
  );
  expect(cluster.machines.get('a').reboots[0]).toBeGreaterThanOrEqual(detached?.time ?? Infinity);

  cluster.timings.volumeDetach = 300_000;
  await eventually(() => attachedTo('b'));
  expect(nodeIn(await scene.maintain('b'), 'b')?.message).toMatch(/volumes to detach: default-disk/);
  expect(rebootCounts(cluster).b).toBe(0);
});

it('does not reboot a node on which a pod has turned up after the drain', async () => {
  const scene = await twoNodes();
  const isRebooting = () => scene.logged.some(({ activity }) => activity === 'reboot');
  const lastLook = cluster.faults.hold({ path: 'nodeName%3Da&limit', when: isRebooting });
  const run = await scene.startMaintaining(['a']);
  await lastLook.reached;
  await createPod(cluster, 'intruder', { spec: { nodeName: 'a' } });
  lastLook.release();

  expect(nodeIn(await scene.result(run), 'a')?.message).toMatch(/a is not empty: default\/intruder/);
  expect(rebootCounts(cluster).a).toBe(0);
});
