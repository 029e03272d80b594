// Outages that can be foreseen are not caused, and budgets are judged by what they mean.
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Pod } from '../../core/objects/kinds.js';
import { isReady } from '../../core/objects/nodes.js';
import { rightsByFeature } from '../../core/rights.js';
import { startOperator } from '../../sandbox/operators.js';
import {
  createDaemonSet,
  createDeployment,
  createPdb,
  createPod,
  createServiceAccount,
  createStatefulSet,
  createVolume,
  POD_BEHAVIOUR,
  podTemplate,
} from '../../sandbox/workloads.js';
import { startWebhook } from '../support/admission.js';
import { createTightApp, deploymentPath, readyPods, watchReadyPods } from '../support/blocked.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { keepingAway } from '../support/paper-cluster.js';
import { addNodes, changesMade, getNode, mostOutAtOnce, podsOn, rebootCounts, writes } from '../support/records.js';
import { createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const PODS = '/api/v1/namespaces/default/pods';
const PDBS = '/apis/policy/v1/namespaces/default/poddisruptionbudgets';
const JOBS = '/apis/batch/v1/namespaces/default/jobs';
const SLOW = { annotations: { [POD_BEHAVIOUR.startDelay]: '1s' } };
const PAST_THE_CORDON = { tolerations: [{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists' }] };

async function sceneWith(policy: object = {}, dev: object = {}) {
  const scene = createScene({ temporal, clusters: { dev: cluster }, file: { policy, clusters: { dev } } });
  await scene.worker();
  const waitsFor = (run: string, node: string, what: string) =>
    scene.until(run, (status) => nodeIn(status, node)?.wait?.on.includes(what));
  const plan = async () => JSON.parse((await scene.cli('plan', '-o', 'json')).stdout).clusters[0];
  return { ...scene, waitsFor, plan };
}

const podOf = async (app: string, node: string) =>
  (await podsOn(cluster, node)).find(({ metadata }) => metadata.labels?.app === app) as Pod;
const steer = ({ metadata }: Pod, behaviour: keyof typeof POD_BEHAVIOUR, value: string | null) =>
  cluster.api.patch(`${PODS}/${metadata.name}`, { metadata: { annotations: { [POD_BEHAVIOUR[behaviour]]: value } } });
const reasonsOf = (status, node: string) => nodeIn(status, node)?.record?.reasons;

async function createJob(name: string, node: string, rules: object) {
  const template = podTemplate(name, { prefer: node, spec: { restartPolicy: 'Never' } });
  await cluster.api.create(JOBS, { metadata: { name }, spec: { template, ...rules } });
  await eventually(async () => (await readyPods(cluster, name)) === 1);
}

describe('a workload of several replicas and no PDB', () => {
  it('keeps a ready pod whatever its kind, unless no other can start without it', async () => {
    await addNodes(cluster, 'a');
    await createVolume(cluster, 'disk');
    const two = { ...SLOW, replicas: 2 };
    const [operator] = await Promise.all([
      startOperator(cluster, 'db', two),
      createDeployment(cluster, 'dns', two),
      createStatefulSet(cluster, 'queue', two),
      createDeployment(cluster, 'pinned', { replicas: 2, spec: { nodeSelector: { 'kubernetes.io/hostname': 'a' } } }),
      createDeployment(cluster, 'sharing', { replicas: 2, claims: ['disk'] }),
    ]);
    onTestFinished(operator.stop);
    await addNodes(cluster, 'b');
    const fewest = await Promise.all(['db', 'dns', 'queue'].map((app) => watchReadyPods(cluster, app)));

    expect(statesOf(await (await sceneWith({ drain: { timeout: '30s' } })).maintain('a'))).toEqual({ a: 'done' });
    expect(fewest.map((count) => count())).toEqual([1, 1, 1]);
  });

  it('keeps one when its nodes drain side by side, and only they can run it', async () => {
    await addNodes(cluster, 'a', 'b');
    await createDeployment(cluster, 'web', { ...SLOW, replicas: 2, spec: keepingAway('web') });
    const fewest = await watchReadyPods(cluster, 'web');
    const scene = await sceneWith({ maxUnavailable: 2, drain: { timeout: '30s' } });

    expect(statesOf(await scene.maintain('a', 'b'))).toEqual({ a: 'done', b: 'done' });
    expect([fewest(), await mostOutAtOnce(cluster)]).toEqual([1, 2]);
  });
});

it("heeds a DaemonSet's PDB across reboots, and names one that could never open", async () => {
  await addNodes(cluster, 'a', 'b', 'c');
  await Promise.all([createDaemonSet(cluster, 'storage', SLOW), createDaemonSet(cluster, 'agent')]);
  await Promise.all([
    createPdb(cluster, 'storage', { minAvailable: 2 }),
    createPdb(cluster, 'agent', { minAvailable: 3 }),
  ]);
  const down = await podOf('storage', 'c');
  await steer(down, 'crashLoop', 'true');
  await eventually(async () => !isReady(await podOf('storage', 'c')));
  const scene = await sceneWith({ maxUnavailable: 2 });

  expect(reasonsOf(await scene.maintain('a'), 'a')).toMatchObject([
    { code: 'pdb-not-ready', subject: 'default/storage', permanent: false },
  ]);
  expect(await changesMade(cluster)).toEqual([]);

  await cluster.api.delete(`${PODS}/${down.metadata.name}`);
  await eventually(async () => (await readyPods(cluster, 'storage')) === 3);
  const fewest = await watchReadyPods(cluster, 'storage');
  const status = await scene.maintain('a', 'b');
  expect([statesOf(status), fewest()]).toEqual([{ a: 'done', b: 'done' }, 2]);
  expect(nodeIn(status, 'a')?.record?.warnings.join()).toMatch(/default\/agent: this PDB can never allow/);
});

describe("a node's turn", () => {
  it('waits, untouched, for a Job that an eviction would fail and for a pod that the policy names', async () => {
    await addNodes(cluster, 'a', 'b');
    const spared = { rules: [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget' }] }] };
    await Promise.all([
      createJob('once', 'a', { backoffLimit: 0 }),
      createJob('patient', 'a', {}),
      createJob('spared', 'a', { backoffLimit: 0, podFailurePolicy: spared }),
      createPod(cluster, 'backup', { prefer: 'a', spec: { restartPolicy: 'Never' } }),
    ]);
    const scene = await sceneWith({ drain: { timeout: '500ms', waitForPods: ['app=backup'] } });

    const { verdict, awaited } = (await scene.plan()).nodes.find(({ name }) => name === 'a');
    expect([verdict, awaited.map(({ code, subject }) => `${code} ${subject}`).sort()]).toEqual([
      'ready',
      ['job-running default/once', 'pod-awaited default/backup'],
    ]);
    expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({
      state: 'skipped',
      message: expect.stringContaining('backoffLimit: 0'),
    });

    scene.rewrite({ policy: { drain: { waitForPods: ['app=backup'] } } });
    const run = await scene.startMaintaining(['a']);
    await scene.waitsFor(run, 'a', 'default/once');
    await steer(await podOf('once', 'a'), 'finish', 'Succeeded');
    await scene.until(run, (status) => nodeIn(status, 'a')?.wait?.on.includes('default/once') === false);
    expect(await changesMade(cluster)).toEqual([]);
    await steer(await podOf('backup', 'a'), 'finish', 'Succeeded');

    expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
    const evicted = (await writes(cluster)).filter(({ resource }) => resource === 'pods');
    expect(evicted.map(({ name }) => name?.split('-')[0]).sort()).toEqual(['patient', 'spared']);
    expect((await cluster.api.get(`${JOBS}/once`)).status).toMatchObject({ succeeded: 1 });
  });

  it('goes on without the optional rights, and the plan says what was not checked', async () => {
    await addNodes(cluster, 'a', 'b');
    await createJob('patient', 'a', {});
    // No Node lists a device that a ResourceSlice publishes, so only a binding can put such a pod on one here.
    const containers = [{ name: 'main', image: 'app', resources: { limits: { 'example.com/gpu': '1' } } }];
    await createDeployment(cluster, 'model', { spec: { containers }, wait: false });
    const pending = async () => (await cluster.api.list<Pod>(PODS, { labelSelector: 'app=model' }))[0]?.metadata.name;
    const name = await eventually(pending);
    await cluster.api.create(`${PODS}/${name}/binding`, { metadata: { name }, target: { name: 'b' } });
    const rules = rightsByFeature('kube-system')
      .base.filter(({ optional }) => !optional)
      .map(({ group, resource, verbs }) => ({ apiGroups: [group], resources: [resource], verbs }));
    const kubeconfig = cluster.kubeconfigFor(await createServiceAccount(cluster, 'former', rules));
    const scene = await sceneWith({}, { kubeconfig });

    const [a, b] = (await scene.plan()).nodes.sort((x, y) => x.name.localeCompare(y.name));
    expect(a.unchecked).toContain('whether an eviction fails a Job (default/patient)');
    expect(a.unchecked).toContain('webhooks that the uncordon must pass');
    expect(b.unchecked).toContain('devices from ResourceSlices (default/model)');
    expect(b.warnings).toEqual([]);
    expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
  });
});

describe('what the undo needs', () => {
  it('is not taken away: the only pod of a webhook that every Node update must pass', async () => {
    await addNodes(cluster, 'a');
    await createDeployment(cluster, 'guard');
    const spec = { type: 'ExternalName', externalName: 'localhost', selector: { app: 'guard' } };
    await cluster.api.create('/api/v1/namespaces/default/services', { metadata: { name: 'guard' }, spec });
    const stop = await startWebhook(cluster.api, {
      kind: 'validating',
      rule: { operations: ['UPDATE'], resources: ['nodes'] },
      service: 'guard',
      answer: async () => ({ isDown: (await readyPods(cluster, 'guard')) === 0 }),
    });
    onTestFinished(stop);
    const scene = await sceneWith({ drain: { remedies: ['accept-downtime'] } });

    expect(reasonsOf(await scene.maintain('a'), 'a')).toMatchObject([
      { code: 'undo-needs-pod', subject: 'default/guard', permanent: true },
    ]);
    expect(await changesMade(cluster)).toEqual([]);

    await addNodes(cluster, 'b');
    await eventually(async () => !(await getNode(cluster, 'b')).spec.taints);
    expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
  });

  it("is refused, or kept where it could start on the cordoned node: the only node's worker and its DNS", async () => {
    await addNodes(cluster, 'a');
    await Promise.all([
      createDeployment(cluster, 'slipway', { labels: { 'app.kubernetes.io/name': 'slipway' } }),
      createDeployment(cluster, 'kube-system/coredns', { labels: { 'k8s-app': 'kube-dns' } }),
    ]);
    const scene = await sceneWith({ drain: { remedies: ['accept-downtime'] } });

    expect(reasonsOf(await scene.maintain('a'), 'a')).toMatchObject([
      { code: 'undo-needs-pod', subject: 'default/slipway' },
      { code: 'undo-needs-pod', subject: 'kube-system/coredns' },
    ]);
    expect(await changesMade(cluster)).toEqual([]);

    for (const path of [deploymentPath('slipway'), deploymentPath('coredns', 'kube-system')])
      await cluster.api.patch(path, { spec: { template: { spec: PAST_THE_CORDON } } });
    const isUpdated = (pod: Pod) =>
      isReady(pod) && pod.spec.tolerations?.some(({ key }) => key?.endsWith('unschedulable'));
    await eventually(async () => (await podsOn(cluster, 'a')).every(isUpdated));
    expect(nodeIn(await scene.maintain('a'), 'a')?.record).toMatchObject({ outcome: 'done', podsEvicted: [] });
  });
});

it('adds no replica to a Deployment whose strategy is Recreate', async () => {
  await addNodes(cluster, 'a', 'b');
  await createTightApp(cluster, 'single', { prefer: 'a' });
  await cluster.api.patch(deploymentPath('single'), { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } });

  const [reason] = reasonsOf(await (await sceneWith({ drain: { remedies: ['add-replica'] } })).maintain('a'), 'a');
  expect(reason).toMatchObject({ code: 'pdb-allows-none', remedy: expect.not.stringContaining('add-replica') });
  expect(await changesMade(cluster)).toEqual([]);
});

it('waits for PDBs that shut or appear during the run, and takes no pod past them', async () => {
  await addNodes(cluster, 'a', 'b', 'c');
  const apps = ['db', 'osd'];
  await Promise.all(apps.map((app) => createDeployment(cluster, app, { replicas: 3, spec: keepingAway(app) })));
  await Promise.all(apps.map((app) => createPdb(cluster, app, { maxUnavailable: 1 })));
  const scene = await sceneWith({ drain: { remedies: ['add-replica', 'accept-downtime'] } });
  const allow = (maxUnavailable: number) => cluster.api.patch(`${PDBS}/db`, { spec: { maxUnavailable } });
  const lastOfA = cluster.faults.hold({ method: 'PATCH', path: '/nodes/a', body: '"slipway/maintenance":null' });
  const cordonOfC = cluster.faults.hold({ method: 'PATCH', path: '/nodes/c', body: '"unschedulable":true' });

  const run = await scene.start();
  await lastOfA.reached;
  await allow(0);
  await createPdb(cluster, 'osd-zero', { app: 'osd', maxUnavailable: 0 });
  await cluster.api.delete(`${PDBS}/osd`);
  lastOfA.release();
  await scene.waitsFor(run, 'b', 'osd-zero');
  await cluster.api.delete(`${PDBS}/osd-zero`);
  await createPdb(cluster, 'osd', { maxUnavailable: 1 });
  await scene.until(run, (status) => nodeIn(status, 'b')?.wait?.on.includes('osd') === false);
  expect((await changesMade(cluster)).filter(({ name }) => name === 'b')).toEqual([]);
  await allow(1);

  // This time it overlaps the usual one, in the middle of a drain.
  await cordonOfC.reached;
  await createPdb(cluster, 'osd-zero', { app: 'osd', maxUnavailable: 0 });
  cordonOfC.release();
  await scene.waitsFor(run, 'c', 'osd-zero');
  await cluster.api.delete(`${PDBS}/osd-zero`);

  expect(statesOf(await scene.result(run))).toEqual({ a: 'done', b: 'done', c: 'done' });
  expect(
    (await writes(cluster)).filter(({ verb, resource }) => verb === 'delete' || resource === 'deployments'),
  ).toEqual([]);
});

it('counts only real machines, and one that an autoscaler is removing as unavailable', async () => {
  const removing = (key: string) => ({ taints: [{ key, effect: 'NoSchedule' }] });
  const virtual = [
    { labels: { type: 'virtual-kubelet' } },
    { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } },
  ];
  await Promise.all([
    addNodes(cluster, 'a', 'b', 'c', 'd'),
    cluster.machines.add({ name: 'old', ...removing('ToBeDeletedByClusterAutoscaler') }),
    cluster.machines.add({ name: 'spare', ...removing('karpenter.sh/disrupted') }),
    ...[0, 1, 2, 3].map((index) => cluster.machines.add({ name: `v${index}`, ...virtual[index % 2] })),
  ]);
  cluster.machines.get('v0').powerOff();

  const status = await (await sceneWith({ maxUnavailable: '50%' })).rollout();

  expect(statesOf(status)).toEqual({ a: 'done', b: 'done', c: 'done', d: 'done', old: 'skipped', spare: 'skipped' });
  expect(await mostOutAtOnce(cluster)).toBe(1);
  expect(rebootCounts(cluster)).toMatchObject({ old: 0, spare: 0, v0: 0, v1: 0, v2: 0, v3: 0 });
});
