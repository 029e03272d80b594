import { execa } from 'execa';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { bootIdOf, isReady } from '../../core/objects/nodes.js';
import { KubeApi } from '../../kubernetes/api/client.js';
import { loadAccess } from '../../kubernetes/api/kubeconfig.js';
import { Mirror } from '../../kubernetes/api/mirror.js';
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
import { findProgram } from '../../worker/programs/find.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';

const cluster = useCluster();

const PODS = '/api/v1/namespaces/default/pods';
const NODE = '/api/v1/nodes/a';
const node = () => cluster.api.get<Node>(NODE);
const taints = async () => (await node()).spec.taints?.map(({ key }) => key) ?? [];
const pods = (app: string) => cluster.api.list<Pod>(PODS, { labelSelector: `app=${app}` });
const addMachines = (...names: string[]) => Promise.all(names.map((name) => cluster.machines.add({ name })));
const evict = (name: string) =>
  cluster.api.create(`${PODS}/${name}/eviction`, { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
const statusAt = (port: number) =>
  fetch(`http://127.0.0.1:${port}`).then(
    ({ status }) => status,
    () => 'reset',
  );

function connect(kubeconfig = cluster.kubeconfig): KubeApi {
  const api = new KubeApi(loadAccess({ kubeconfig }));
  onTestFinished(() => api.close());
  return api;
}

describe('machines', () => {
  it('go NotReady and tainted while down, and return with a new boot ID and restarted pods', async () => {
    const machine = await cluster.machines.add({ name: 'a', behaviour: { neverReturns: true, nextKernel: '7.0' } });
    await createDaemonSet(cluster, 'agent');
    const before = bootIdOf(await node());

    machine.reboot();
    await eventually(async () => (await taints()).includes('node.kubernetes.io/unreachable'));
    await eventually(async () => !(await pods('agent')).some(isReady));
    machine.powerOn();
    await eventually(async () => (await pods('agent')).some(isReady) && (await taints()).length === 0);

    expect(machine.bootId).not.toBe(before);
    expect((await node()).status?.nodeInfo).toMatchObject({ bootID: machine.bootId, kernelVersion: '7.0' });
    expect((await pods('agent'))[0]?.status?.containerStatuses?.[0]?.restartCount).toBe(1);
    expect(machine.reboots).toHaveLength(1);
  });

  it('count boots on Windows, and can come back NotReady', async () => {
    const machine = await cluster.machines.add({ name: 'a', os: 'windows', behaviour: { returnsNotReady: true } });
    machine.reboot();
    await eventually(async () => bootIdOf(await node()) === '2');
    await eventually(async () => (await taints()).includes('node.kubernetes.io/not-ready'));
    expect(isReady(await node())).toBe(false);
  });

  it('serve requests only while they are up and a pod is there', async () => {
    const [a, b] = await addMachines('a', 'b');
    await createPod(cluster, 'web', { prefer: 'a' });
    const ports = [
      await a.port('default/web', 'Local'),
      await b.port('default/web', 'Local'),
      await b.port('default/web'),
    ];
    const statuses = () => Promise.all(ports.map(statusAt));
    expect(await statuses()).toEqual([200, 502, 200]);
    a.powerOff();
    expect(await statuses()).toEqual(['reset', 502, 502]);
  });

  it('obey the command provider', async () => {
    const machine = await cluster.machines.add({ name: 'a', zone: 'west' });
    const { reboot, addNode, removeNode } = cluster.commandProvider();
    const run = ([program, ...args]: string[], name: string) =>
      execa(
        program,
        args.map((argument) => argument.replace('{node}', name)),
      );
    await run(reboot, 'a');
    expect(machine.reboots).toHaveLength(1);
    const { stdout: added } = await run(addNode, 'a');
    expect(cluster.machines.get(added).spec.zone).toBe('west');
    await run(removeNode, added);
    expect(await cluster.api.find(`/api/v1/nodes/${added}`)).toBeUndefined();
    await expect(run(reboot, 'nobody')).rejects.toThrow('no machine named nobody');
  });
});

describe('pods', () => {
  it('move off a cordoned node as fast as their PDB allows', async () => {
    await addMachines('a', 'b');
    await createDeployment(cluster, 'web', { replicas: 2, prefer: 'a' });
    await createPdb(cluster, 'web', { minAvailable: 1 });
    await cluster.api.patch(NODE, { spec: { unschedulable: true } });
    await eventually(async () => (await taints()).includes('node.kubernetes.io/unschedulable'));
    const [first, second] = (await pods('web')).map(({ metadata }) => metadata.name);

    cluster.timings.podStart = 1000;
    await evict(first);
    await expect(evict(second)).rejects.toMatchObject({ code: 429 });
    await eventually(() => evict(second));
    await eventually(async () => (await pods('web')).every((pod) => pod.spec.nodeName === 'b'));
  });

  it('crash, finish and outstay their deletion when told to', async () => {
    await addMachines('a');
    const started: string[] = [];
    cluster.machines.onPodStarted((pod, machine) => started.push(`${pod.metadata.name} on ${machine.name}`));
    const crashing = await createPod(cluster, 'crashing', { annotations: { [POD_BEHAVIOUR.crashLoop]: 'true' } });
    const job = await createPod(cluster, 'job', { annotations: { [POD_BEHAVIOUR.finish]: 'Succeeded' } });
    await createPod(cluster, 'kept', { finalizers: ['example.com/keep'] });
    await evict('kept');

    expect(crashing.status?.containerStatuses?.[0]?.state?.waiting?.reason).toBe('CrashLoopBackOff');
    expect(job.status?.phase).toBe('Succeeded');
    expect(started).toEqual(['crashing on a', 'job on a', 'kept on a']);
    await eventually(async () => (await pods('kept'))[0]?.status?.phase === 'Succeeded');
    await cluster.api.patch(`${PODS}/kept`, { metadata: { finalizers: null } });
    await eventually(async () => (await pods('kept')).length === 0);
  });

  it('leave their volume attached for a while', async () => {
    await addMachines('a');
    cluster.timings.volumeDetach = 400;
    await createVolume(cluster, 'data');
    await createPod(cluster, 'db', { claims: ['data'] });
    const attachments = () => cluster.api.list('/apis/storage.k8s.io/v1/volumeattachments');
    expect(await attachments()).toMatchObject([{ spec: { nodeName: 'a' } }]);

    await evict('db');
    await eventually(async () => (await attachments()).length === 0);
    const deletions = (await cluster.audit()).filter(({ verb }) => verb === 'delete');
    const timeOf = (resource: string) => deletions.find((entry) => entry.resource === resource)?.time ?? Number.NaN;
    expect(timeOf('volumeattachments') - timeOf('pods')).toBeGreaterThanOrEqual(400);
  });
});

describe('the kubeconfig', () => {
  const label = (api: KubeApi, value: string) => api.patch(NODE, { metadata: { labels: { step: value } } });
  const step = async () => (await node()).metadata.labels?.step;

  it('works in kubectl, and its writes are told apart in the audit log', async () => {
    await addMachines('a');
    const flags = [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${cluster.kubeconfig}.cache`];
    await execa(await findProgram('kubectl'), [...flags, 'cordon', 'a']);
    expect((await cluster.audit()).filter(({ user }) => user === cluster.user)).toMatchObject([
      { verb: 'patch', resource: 'nodes', name: 'a', body: { spec: { unschedulable: true } }, code: 200 },
    ]);
    expect(cluster.usage().requests).toBeGreaterThan(1);
    expect(cluster.usage().bytes).toBeGreaterThan(1000);
  });

  it('meets the faults that match, as often as they say', async () => {
    await addMachines('a');
    const api = connect();
    cluster.faults.answer({ method: 'PATCH', body: 'refused', times: 1 }, 500);
    await expect(label(api, 'refused')).rejects.toMatchObject({ code: 500 });
    await label(api, 'refused');

    const throttle = cluster.faults.throttle({ path: /nodes\/a$/, times: 2 }, 0);
    await api.get(NODE);
    expect(throttle.hits).toHaveLength(2);

    cluster.faults.dropReply({ body: 'unheard' });
    await expect(label(api, 'unheard')).rejects.toThrow('Cannot reach');
    expect(await step()).toBe('unheard');
  });

  it('delivers a held write on release, even when its sender has gone', async () => {
    await addMachines('a');
    const sender = new AbortController();
    const hold = cluster.faults.hold({ method: 'PATCH' });
    const sent = label(connect().until(sender.signal), 'late');
    await hold.reached;
    sender.abort();
    await expect(sent).rejects.toThrow();
    expect(await step()).toBeUndefined();
    hold.release();
    await eventually(async () => (await step()) === 'late');
  });

  it('streams watches', async () => {
    const nodes = new Mirror<Node>(connect(), '/api/v1/nodes');
    onTestFinished(() => nodes.close());
    expect(await nodes.items()).toEqual([]);
    await addMachines('a');
    await eventually(async () => (await nodes.items()).length === 1);
    expect(cluster.usage().requests).toBe(2);
  });

  it("serves a kubelet's summary to those whom RBAC allows", async () => {
    const [machine] = await addMachines('a');
    const path = `${NODE}/proxy/stats/summary`;
    machine.bootedAt = 1000;
    const whole = { node: { nodeName: 'a', startTime: '1970-01-01T00:00:01.000Z' } };
    expect(await connect().get(path)).toEqual(whole);
    expect(await connect().get(path, { only_cpu_and_memory: 'true' })).not.toEqual(whole);
    machine.summary = undefined;
    await expect(connect().get(path)).rejects.toMatchObject({ code: 503 });

    const token = await createServiceAccount(cluster, 'reader', [
      { apiGroups: [''], resources: ['nodes'], verbs: ['get'] },
    ]);
    const reader = connect(cluster.kubeconfigFor(token));
    await eventually(() => reader.get(NODE));
    await expect(reader.get(path)).rejects.toMatchObject({ code: 403 });
  });
});

it('is empty after a reset, whatever was in it', async () => {
  await addMachines('a', 'b');
  await createVolume(cluster, 'shop/data');
  await Promise.all([
    createDeployment(cluster, 'shop/web', { replicas: 4, finalizers: ['example.com/keep'] }),
    createStatefulSet(cluster, 'shop/db', { claims: ['data'] }),
    createDaemonSet(cluster, 'kube-system/agent'),
    createPdb(cluster, 'shop/web', { maxUnavailable: 0 }),
    cluster.api.create('/api/v1/namespaces/kube-system/configmaps', { metadata: { name: 'slipway-ledger' } }),
  ]);
  cluster.faults.answer({}, 500);

  await cluster.reset();

  const lists = ['nodes', 'pods', 'persistentvolumes'].map((resource) => `/api/v1/${resource}`);
  for (const path of [...lists, '/apis/apps/v1/replicasets', '/apis/policy/v1/poddisruptionbudgets']) {
    expect(await connect().list(path), path).toEqual([]);
  }
  expect(await cluster.api.find('/api/v1/namespaces/shop')).toBeUndefined();
  expect(await cluster.api.find('/api/v1/namespaces/kube-system/configmaps/slipway-ledger')).toBeUndefined();
  expect((await cluster.audit()).filter(({ user }) => user.startsWith('sandbox'))).toEqual([]);
  expect(cluster.machines.list()).toEqual([]);
});
