// Done means well: a node keeps its place until all that it carried is as well as it was.

import { describe, expect, it, onTestFinished } from 'vitest';
import { timestamp } from '../../core/duration.js';
import type { KubeObject, Pod } from '../../core/objects/kinds.js';
import { isReady } from '../../core/objects/nodes.js';
import { createStaticPod, startOperator } from '../../sandbox/operators.js';
import { createDaemonSet, createDeployment, createPdb, createVolume, POD_BEHAVIOUR } from '../../sandbox/workloads.js';
import { readyPods, watchReadyPods } from '../support/blocked.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { keepingAway } from '../support/paper-cluster.js';
import { addNodes, appearance, getNode, ledgerOf, patchNode, podsOn, rebootCounts } from '../support/records.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const PODS = '/api/v1/namespaces/default/pods';
const CONTROL_PLANE = { 'node-role.kubernetes.io/etcd': 'true' };
const SLOW = { annotations: { [POD_BEHAVIOUR.startDelay]: '1500ms' } };

async function sceneWith(policy: object = {}, file: object = {}) {
  const scene = createScene({ temporal, clusters: { dev: cluster }, file: { policy, ...file } });
  await scene.worker();
  return scene;
}

/** Lets the machine's next reboot do this to it while it is down. */
async function whileDown(name: string, change: () => Promise<unknown>) {
  const machine = cluster.machines.get(name);
  machine.behaviour.neverReturns = true;
  await eventually(() => !machine.up);
  await change();
  machine.powerOn();
}

const patchStatus = (name: string, status: object) =>
  cluster.api.patch(`/api/v1/nodes/${name}/status`, { status }, 'strategic-merge');
const steer = (pod: string, behaviour: keyof typeof POD_BEHAVIOUR, value: string | null) =>
  cluster.api.patch(`${PODS}/${pod}`, { metadata: { annotations: { [POD_BEHAVIOUR[behaviour]]: value } } });
const waitOf = (status: Parameters<typeof nodeIn>[0], node: string) => nodeIn(status, node)?.wait?.on ?? '';

describe('does not move on', () => {
  it("before a static etcd, an Argo Rollout's pods or an operator's are ready again", async () => {
    await Promise.all(['a', 'b'].map((name) => cluster.machines.add({ name, labels: CONTROL_PLANE })));
    const labels = { app: 'argo', 'rollouts-pod-template-hash': 'h4sh' };
    const spec = { containers: [{ name: 'main', image: 'app' }], ...keepingAway('argo') };
    const [operator] = await Promise.all([
      startOperator(cluster, 'db', { ...SLOW, replicas: 2, spec: keepingAway('db') }),
      ...['a', 'b'].map((node) => createStaticPod(cluster, 'etcd', node, SLOW)),
      cluster.api.create('/apis/apps/v1/namespaces/default/replicasets', {
        metadata: { name: 'argo-h4sh' },
        spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels, ...SLOW }, spec } },
      }),
    ]);
    onTestFinished(operator.stop);
    await eventually(async () => (await readyPods(cluster, 'argo')) === 2);
    const apps = ['etcd', 'argo', 'db'];
    const fewest = await Promise.all(apps.map((app) => watchReadyPods(cluster, app)));

    expect(statesOf(await (await sceneWith()).rollout())).toEqual({ a: 'done', b: 'done' });

    expect(await Promise.all(apps.map((app) => readyPods(cluster, app)))).toEqual([2, 2, 2]);
    expect(fewest.map((count) => count())).toEqual([1, 1, 1]);
  });

  it('from a node with a start-up taint that stays, lost GPUs or a new problem, but does from a little less memory', async () => {
    await addNodes(cluster, 'a', 'b', 'c');
    const problem = (status: string) => ({ conditions: [{ type: 'ReadonlyFilesystem', status }] });
    const gpus = (count: string) => ({
      allocatable: { 'nvidia.com/gpu': count },
      capacity: { 'nvidia.com/gpu': count },
    });
    await patchStatus('b', { ...gpus('4'), ...problem('False') });
    const taints = [{ key: 'node.cilium.io/agent-not-ready', effect: 'NoSchedule' }];
    const scene = await sceneWith({ reboot: { timeout: '5s' } });

    const run = await scene.start();
    await whileDown('a', async () => {
      await patchNode(cluster, 'a', { spec: { taints } });
      await patchStatus('a', { allocatable: { memory: '16300Mi' } });
    });
    await scene.until(run, (status) => waitOf(status, 'a').includes('agent-not-ready'));
    await patchNode(cluster, 'a', { spec: { taints: [] } });
    await whileDown('b', async () => {
      await patchNode(cluster, 'b', { spec: { taints } });
      await patchStatus('b', { ...gpus('0'), ...problem('True') });
    });
    const status = await scene.result(run);

    expect(statesOf(status)).toEqual({ a: 'done', b: 'quarantined' });
    for (const cause of [
      'taint node.cilium.io/agent-not-ready',
      '0 of its 4 nvidia.com/gpu',
      'ReadonlyFilesystem=True',
    ])
      expect(nodeIn(status, 'b')?.message).toContain(cause);
    expect(await appearance(cluster, 'b')).toMatchObject({ taints, cordoned: true });
    expect(rebootCounts(cluster).c).toBe(0);
  });

  it('from a machine whose Node is deleted after its reboot, until it is back or given up', async () => {
    await addNodes(cluster, 'a', 'b', 'c');
    const before = await appearance(cluster, 'a');
    const scene = await sceneWith({ reboot: { timeout: '4s' }, budgetTimeout: '1s' });
    const [a, b] = ['a', 'b'].map((name) => cluster.machines.get(name));
    a.behaviour.neverReturns = b.behaviour.neverReturns = true;

    const run = await scene.start();
    await eventually(() => !a.up);
    await cluster.machines.remove('a');
    await scene.until(run, (status) => waitOf(status, 'a').includes('register again'));
    await addNodes(cluster, 'a');
    await eventually(() => !b.up);
    await cluster.machines.remove('b');
    const halted = await scene.result(run);

    expect([halted.state, statesOf(halted)]).toEqual(['halted', { a: 'done', b: 'quarantined' }]);
    expect(await appearance(cluster, 'a')).toEqual(before);
    expect(nodeIn(await scene.maintain('c'), 'c')?.message).toMatch(/taken by b \(quarantined\)/);
    await scene.slipway.steer.release({ fleet: scene.name, cluster: 'dev', node: 'b' }, BY);
    expect([(await ledgerOf(cluster)).places, rebootCounts(cluster).c]).toEqual([{}, 0]);
  });

  it('to the reboot while another member of the control plane is down, and undoes the drain if that lasts', async () => {
    await Promise.all(['a', 'b', 'c'].map((name) => cluster.machines.add({ name, labels: CONTROL_PLANE })));
    await Promise.all([createDeployment(cluster, 'web', { prefer: 'a' }), createStaticPod(cluster, 'etcd', 'b')]);
    const before = await appearance(cluster, 'a');
    const scene = await sceneWith({ maxUnavailable: 3, budgetTimeout: '3s' });
    const eviction = cluster.faults.hold({ path: '/eviction' });

    const run = await scene.startMaintaining(['a']);
    await eviction.reached;
    await steer('etcd-b', 'unready', 'true');
    cluster.machines.get('c').powerOff();
    await eventually(async () => !isReady(await getNode(cluster, 'c')));
    eviction.release();

    expect(nodeIn(await scene.result(run), 'a')).toMatchObject({
      state: 'skipped',
      message: expect.stringMatching(
        /one control-plane node at a time, taken by c \(NotReady\), b \(its etcd is not ready\)/,
      ),
    });
    expect([await appearance(cluster, 'a'), rebootCounts(cluster).a]).toEqual([before, 0]);
  });

  it('through a soak in which an app that left a held node dies, or a DaemonSet pod on another node', async () => {
    await addNodes(cluster, 'a', 'b');
    await createVolume(cluster, 'disk', { localTo: 'a' });
    await Promise.all([
      createDeployment(cluster, 'web', { prefer: 'a' }),
      createDeployment(cluster, 'pinned', { claims: ['disk'] }),
      createDaemonSet(cluster, 'agent'),
    ]);
    const stages = [{ name: 'dev', clusters: ['dev'], soak: '10m' }];
    const scene = await sceneWith({ action: 'hold', health: { grace: '0s' } }, { stages });
    const run = await scene.start({ selection: { nodes: ['a'] } });
    await scene.until(run, ({ stages }) => stages[0]?.state === 'soaking');

    for (const [app, loss] of [
      ['web', 'Deployment default/web lacks 1 ready pod.'],
      ['agent', 'DaemonSet default/agent lacks 1 ready pod.'],
    ]) {
      const pod = (await podsOn(cluster, 'b')).find(({ metadata }) => metadata.labels?.app === app) as Pod;
      await steer(pod.metadata.name, 'unready', 'true');
      expect(`${(await scene.until(run, ({ pause }) => pause)).pause?.on}.`).toContain(`fails: ${loss}`);
      await steer(pod.metadata.name, 'unready', null);
      await eventually(async () => isReady(await cluster.api.get<Pod>(`${PODS}/${pod.metadata.name}`)));
      await scene.slipway.steer.resume(run, BY);
    }
    await scene.slipway.steer.abort(run, BY);
  });

  it("before a database's operator has opened its PDB again, or a pod has been ready for minReadySeconds", async () => {
    await addNodes(cluster, 'a', 'b');
    await Promise.all(
      ['search', 'warm'].map((app) => createDeployment(cluster, app, { replicas: 2, spec: keepingAway(app) })),
    );
    await createPdb(cluster, 'search', { maxUnavailable: 1 });
    const warm = '/apis/apps/v1/namespaces/default/deployments/warm';
    await cluster.api.patch(warm, { spec: { minReadySeconds: 2 } });
    const available = async () =>
      (await cluster.api.get<{ status: { availableReplicas: number } }>(warm)).status.availableReplicas;
    const allow = (maxUnavailable: number) =>
      cluster.api.patch('/apis/policy/v1/namespaces/default/poddisruptionbudgets/search', { spec: { maxUnavailable } });
    const scene = await sceneWith();
    await eventually(async () => (await available()) === 2);

    const run = await scene.startMaintaining(['a']);
    await whileDown('a', () => allow(0));
    await scene.until(run, (status) => /was: PDB default\/search no longer allows/.test(waitOf(status, 'a')));
    expect(await available()).toBe(2);
    await allow(1);

    expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
  });
});

describe('does not wait', () => {
  it("for the old kernel's driver, a leftover attachment, a pod that ran to its end, or replicas that are no longer wanted", async () => {
    await Promise.all(['a', 'b'].map((name) => cluster.machines.add({ name, labels: { kernel: 'old' } })));
    const labels = { app: 'argo', 'rollouts-pod-template-hash': 'h4sh' };
    const spec = { containers: [{ name: 'main', image: 'app' }], ...keepingAway('argo') };
    const replicaSets = '/apis/apps/v1/namespaces/default/replicasets';
    const runner = { apiVersion: 'ci.example/v1', kind: 'Runner', name: 'build', uid: 'build', controller: true };
    await Promise.all([
      createDaemonSet(cluster, 'driver-old', { spec: { nodeSelector: { kernel: 'old' } } }),
      createDaemonSet(cluster, 'driver-new', { ...SLOW, spec: { nodeSelector: { kernel: 'new' } } }),
      cluster.api.create('/apis/storage.k8s.io/v1/volumeattachments', {
        metadata: { name: 'leftover' },
        spec: { attacher: 'sandbox.slipway', nodeName: 'a', source: { persistentVolumeName: 'unused' } },
      }),
      cluster.api.create(replicaSets, {
        metadata: { name: 'argo-h4sh' },
        spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
      }),
      cluster.api.create(PODS, {
        metadata: { name: 'build', labels: { app: 'build' }, ownerReferences: [runner] },
        spec: { containers: spec.containers, nodeSelector: { 'kubernetes.io/hostname': 'a' }, restartPolicy: 'Never' },
      }),
    ]);
    await eventually(async () => (await readyPods(cluster, 'argo')) + (await readyPods(cluster, 'build')) === 3);
    const scene = await sceneWith({ drain: { volumeTimeout: '1s' }, restore: { timeout: '6s' } });

    const run = await scene.startMaintaining(['a']);
    await whileDown('a', async () => {
      await patchNode(cluster, 'a', { metadata: { labels: { kernel: 'new' } } });
      await cluster.api.patch(`${replicaSets}/argo-h4sh`, { spec: { replicas: 1 } });
    });

    expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
    expect(await readyPods(cluster, 'driver-new')).toBe(1);
  });

  it('behind the cordon for a network agent that needs an operator which only this node can run', async () => {
    await addNodes(cluster, 'a');
    await Promise.all([createDaemonSet(cluster, 'agent'), createDeployment(cluster, 'operator')]);
    const agent = (await cluster.api.list<KubeObject>(PODS, { labelSelector: 'app=agent' }))[0]?.metadata.name ?? '';
    const scene = await sceneWith({ reboot: { timeout: '6s' } });

    const run = await scene.startMaintaining(['a']);
    await whileDown('a', () => steer(agent, 'unready', 'true'));
    await eventually(async () => (await readyPods(cluster, 'operator')) === 1);
    await steer(agent, 'unready', null);

    expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
  });

  it('in vain for an API server that forbids everything after the reboot, and is then away between two hooks', async () => {
    await addNodes(cluster, 'a');
    const hook = { type: 'command', command: ['true'] };
    const scene = await sceneWith({ hooks: { afterReboot: ['one', 'two'] } }, { hooks: { one: hook, two: hook } });
    const machine = cluster.machines.get('a');
    const warmingUp = cluster.faults.answer({ when: () => machine.reboots.length > 0 }, 403);

    const run = await scene.startMaintaining(['a']);
    await scene.until(run, (status) => /the API server/.test(waitOf(status, 'a')));
    const away = cluster.faults.answer(
      { when: () => scene.logged.some((line) => line.activity === 'after-reboot') },
      503,
    );
    warmingUp.remove();
    await eventually(() => away.hits.length > 20);
    away.remove();

    expect([statesOf(await scene.result(run)), rebootCounts(cluster)]).toEqual([{ a: 'done' }, { a: 1 }]);
  });
});

describe('with what real clusters run', () => {
  it("waits for a database on a local disk and for a network agent's condition, and not for what an operator withdraws", async () => {
    await addNodes(cluster, 'a', 'b');
    await createVolume(cluster, 'disk', { localTo: 'a' });
    const network = (status: string) => patchStatus('a', { conditions: [{ type: 'NetworkUnavailable', status }] });
    const [operator] = await Promise.all([
      startOperator(cluster, 'postgres', { ...SLOW, claims: ['disk'] }),
      createDeployment(cluster, 'crash-collector', { spec: { nodeSelector: { 'kubernetes.io/hostname': 'a' } } }),
      network('False'),
    ]);
    onTestFinished(operator.stop);
    const scene = await sceneWith();

    const run = await scene.startMaintaining(['a']);
    await whileDown('a', async () => {
      await network('True');
      await cluster.api.delete('/apis/apps/v1/namespaces/default/deployments/crash-collector');
    });
    await scene.until(run, (status) => waitOf(status, 'a').includes('NetworkUnavailable=True'));
    await network('False');

    expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
    expect(await readyPods(cluster, 'postgres')).toBe(1);
  });

  it("is not done while a mesh's injector lets no replacement be made", async () => {
    await addNodes(cluster, 'a', 'b');
    const { spec } = (await createDeployment(cluster, 'meshed', { prefer: 'a' })).spec.template;
    const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] };
    const service = { namespace: 'default', name: 'injector' };
    const webhook = { name: 'inject.mesh.example', clientConfig: { service }, rules: [rule], sideEffects: 'None' };
    const scene = await sceneWith({ restore: { timeout: '1s' } });
    const cordon = cluster.faults.hold({ method: 'PATCH', body: '"unschedulable":true' });
    const run = await scene.startMaintaining(['a']);
    await cordon.reached;
    const webhooks = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';
    await cluster.api.create(webhooks, {
      metadata: { name: 'mesh' },
      webhooks: [{ ...webhook, admissionReviewVersions: ['v1'] }],
    });
    onTestFinished(() => cluster.api.delete(`${webhooks}/mesh`));
    const probe = () => cluster.api.create(`${PODS}?dryRun=All`, { metadata: { name: 'probe' }, spec });
    await eventually(() =>
      probe().then(
        () => false,
        () => true,
      ),
    );
    cordon.release();

    expect(nodeIn(await scene.result(run), 'a')).toMatchObject({
      state: 'failed',
      message: expect.stringContaining('Deployment default/meshed lacks 1 ready pod'),
    });
  });

  it('lets an agent that is ready between its crashes stay up for a while first', async () => {
    await addNodes(cluster, 'a');
    await createDaemonSet(cluster, 'agent');
    const path = `${PODS}/${(await podsOn(cluster, 'a'))[0]?.metadata.name}`;
    const scene = await sceneWith({ restore: { timeout: '8s' } });
    const uncordon = cluster.faults.hold({ method: 'PATCH', body: '"unschedulable":false' });

    const run = await scene.startMaintaining(['a']);
    await uncordon.reached;
    const lastState = { terminated: { exitCode: 1, startedAt: timestamp(), finishedAt: timestamp() } };
    const containerStatuses = (await cluster.api.get<Pod>(path)).status?.containerStatuses?.map((it) => ({
      ...it,
      lastState,
    }));
    await cluster.api.patch(`${path}/status`, { status: { containerStatuses } });
    const crashedAt = Date.now();
    uncordon.release();

    const { state, record } = nodeIn(await scene.result(run), 'a') ?? {};
    expect(state).toBe('done');
    expect(Date.parse(record?.finishedAt ?? '') - crashedAt).toBeGreaterThanOrEqual(2000);
  });
});
