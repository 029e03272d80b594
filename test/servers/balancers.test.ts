import { describe, expect, it, onTestFinished } from 'vitest';
import { startAzure } from '../../sandbox/azure/index.js';
import { startTraffic } from '../../sandbox/traffic.js';
import { createDeployment, createPdb } from '../../sandbox/workloads.js';
import { createAwsScene, WEB } from '../support/aws-scene.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { CHECK, useHaproxy } from '../support/haproxy.js';
import { addNodes, changesMade, getNode, patchNode, rebootCounts, writes } from '../support/records.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const servers = { cluster: useCluster(), temporal: useTemporal() };
const { cluster, temporal } = servers;
const SERVICES = '/api/v1/namespaces/default/services';
const [EXCLUDED, INCLUDED] = ['load-balancers":"true"', 'load-balancers":null'];

async function serverLines(policy = 'Cluster') {
  const lines = cluster.machines
    .list()
    .map(async (machine) => `server ${machine.name} 127.0.0.1:${await machine.port(WEB, policy)} ${CHECK}`);
  return ['option httpchk', 'timeout check 10s', ...(await Promise.all(lines))];
}

function sceneWith(sockets: string[], policy = {}) {
  const balancers = sockets.length > 0 ? [{ type: 'haproxy', sockets }] : [];
  return createScene({ temporal, clusters: { metal: cluster }, file: { policy, clusters: { metal: { balancers } } } });
}

async function createService(spec = {}) {
  const whole = { type: 'LoadBalancer', selector: { app: 'web' }, ports: [{ port: 80 }], ...spec };
  await cluster.api.create(SERVICES, { metadata: { name: 'web' }, spec: whole });
  onTestFinished(() => cluster.api.delete(`${SERVICES}/web`));
  await cluster.api.patch(`${SERVICES}/web/status`, { status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } });
}

async function timeOf(text: string) {
  return (await writes(cluster)).find((entry) => entry.text.includes(text))?.time ?? Number.NaN;
}

describe('HAProxy', () => {
  async function shop() {
    await addNodes(cluster, 'a', 'b');
    await createDeployment(cluster, WEB, { replicas: 2, prefer: 'b' });
    await createDeployment(cluster, 'db', { prefer: 'a' });
    return serverLines();
  }

  it("fails no request through two instances, and leaves an administrator's servers as they were", async () => {
    const web = await shop();
    const [one, two] = await Promise.all([useHaproxy({ web, off: web, slow: web }), useHaproxy({ web })]);
    await one.ask('set server off/a state maint;set server slow/a state drain');
    const scene = sceneWith([one.socket, two.tcpSocket]);
    await scene.worker();
    const traffic = [one, two].flatMap((it) => ['', '?ms=400'].map((path) => startTraffic(`${it.url('web')}/${path}`)));

    const { record } = nodeIn(await scene.maintain('a'), 'a');

    expect(record).toMatchObject({ outcome: 'done', balancerWait: 'verified' });
    for (const client of traffic) expect(await client.stop()).toMatchObject({ failed: 0 });
    const states = [one.status('web/a'), two.status('web/a'), one.status('off/a'), one.status('slow/a')];
    expect(await Promise.all(states)).toEqual(['UP', 'UP', 'MAINT', 'DRAIN']);
    for (const haproxy of [one, two]) expect(haproxy.log()).toContain('web/a is going DOWN for maintenance');
  });

  it('takes the node out again after a reload, new backends too, and puts it back after its worker is killed', async () => {
    const web = await shop();
    const haproxy = await useHaproxy({ web, later: [] });
    const scene = sceneWith([haproxy.masterSocket]);
    cluster.machines.get('a').behaviour.neverReturns = true;
    const eviction = cluster.faults.hold({ path: '/eviction' });
    const worker = await scene.workerProcess();
    const run = await scene.startMaintaining(['a']);
    await eviction.reached;
    await haproxy.reload({ web, later: web });
    eviction.release();

    await eventually(() => !cluster.machines.get('a').up);
    expect([await haproxy.status('web/a'), await haproxy.status('later/a')]).toEqual(['MAINT', 'MAINT']);
    await haproxy.reload();
    await haproxy.reaches('web/a', 'MAINT');
    worker.kill('SIGKILL');
    cluster.machines.get('a').powerOn();
    await scene.worker();
    expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
    expect([await haproxy.status('web/a'), await haproxy.status('later/a')]).toEqual(['UP', 'UP']);
  });

  it('is put back by recover after a worker died in the middle of the drain', async () => {
    const haproxy = await useHaproxy({ web: await shop() });
    const scene = sceneWith([haproxy.tcpSocket], { loadBalancers: { wait: '1m' } });
    const worker = await scene.workerProcess();
    await scene.startMaintaining(['a']);
    await haproxy.reaches('web/a', 'MAINT');
    worker.kill('SIGKILL');

    expect((await scene.cli('recover', 'a', '--yes')).code).toBe(0);
    await haproxy.reaches('web/a', 'UP');
  });

  it('is judged by plan and doctor, never counts as drained when silent, and is undone by recover', async () => {
    const web = await shop();
    const [one, two] = await Promise.all([useHaproxy({ web }), useHaproxy({ web })]);
    await two.ask('set server web/b state maint');
    const scene = sceneWith([one.socket, two.socket]);
    const weak = sceneWith([one.socket, one.operatorSocket, `${one.socket}.missing`]);
    const [plan, doctor] = await Promise.all([scene.cli('plan', 'a'), weak.cli('doctor')]);
    expect(plan.stdout).toMatch(/blocked[\s\S]*last\s+healthy\s+target/);
    expect(doctor.stdout).toMatch(/Level admin[\s\S]*below\s+level\s+admin[\s\S]*ENOENT/);

    await two.ask('set server web/b state ready');
    await one.ask('set server web/b state drain');
    const slow = fetch(`${one.url('web')}/?ms=60000`).catch(() => {});
    await eventually(async () => (await one.stat('web/a')).scur === '1');
    await one.ask('set server web/b state ready');
    await scene.worker();
    const run = await scene.startMaintaining(['a']);
    await Promise.all([one.reaches('web/a', 'DRAIN'), two.reaches('web/a', 'MAINT')]);
    await one.stop();
    await slow;
    await scene.until(run, (status) => JSON.stringify(status).includes('did not answer'));
    expect((await getNode(cluster, 'a')).spec.unschedulable).toBeUndefined();

    const recovery = await scene.cli('recover', 'a', '--yes');
    expect(recovery.stdout + recovery.stderr).toMatch(/did\s+not\s+answer/);
    await two.reaches('web/a', 'UP');
    expect((await getNode(cluster, 'a')).metadata.annotations['slipway/maintenance']).toContain(one.socket);
  });
});

describe('on a cloud', () => {
  it("drains the cloud's balancer under another provider, and undoes a mark that names no source", async () => {
    const scene = await createAwsScene(servers, { nodes: ['a', 'b'] });
    scene.rewrite({ policy: { action: 'hold' } });
    await scene.worker();
    expect(nodeIn(await scene.maintain('a'), 'a').record).toMatchObject({ outcome: 'held', balancerWait: 'verified' });
    expect(scene.group.stateOf('a')).toBe('absent');

    const mark = JSON.parse((await getNode(cluster, 'a')).metadata.annotations['slipway/maintenance']);
    expect(mark.targets).toMatchObject([{ source: 'aws' }]);
    delete mark.targets[0].source;
    await patchNode(cluster, 'a', { metadata: { annotations: { 'slipway/maintenance': JSON.stringify(mark) } } });
    expect((await scene.cli('recover', 'a', '--yes')).code).toBe(0);
    await eventually(() => scene.group.stateOf('a') === 'healthy');
  });

  it("waits for Azure's balancer under the pod provider, unless the cluster says not to ask", async () => {
    const azure = await startAzure();
    onTestFinished(() => azure.close());
    await azure.addPool(cluster, { nodes: 3, app: WEB, timing: { drainTime: 100, checkInterval: 100 } });
    const [first, second] = cluster.machines.list().map(({ name }) => name);
    const hold = async (node: string, more = {}) => {
      const policy = { action: 'hold', maxUnavailable: 2, loadBalancers: { wait: '100ms' } };
      const file = { policy, clusters: { aks: { provider: { type: 'pod' }, ...more } } };
      const scene = createScene({ temporal, clusters: { aks: cluster }, file, env: azure.env });
      await scene.worker();
      return nodeIn(await scene.maintain(node), node).record;
    };
    expect(await hold(first, { cloudBalancers: false })).toMatchObject({ outcome: 'held', balancers: [] });
    expect(azure.calls).toEqual([]);
    expect(await hold(second)).toMatchObject({ outcome: 'held', balancers: [expect.any(String)] });
  });

  it('holds a configured wait when no balancer has the node', async () => {
    const scene = await createAwsScene(servers, { nodes: ['a'], policy: { loadBalancers: { wait: '1s' } } });
    scene.group.deregister('a');
    await eventually(() => scene.group.stateOf('a') === 'absent');
    await scene.worker();
    expect(nodeIn(await scene.maintain('a'), 'a').record).toMatchObject({
      outcome: 'done',
      balancerWait: 'unverified',
    });
    expect((await timeOf('"unschedulable":true')) - (await timeOf(EXCLUDED))).toBeGreaterThanOrEqual(1000);
  });
});

describe('a LoadBalancer Service that no API shows', () => {
  it('gets 30 s by default, and an undo waits as long for the rejoin', async () => {
    await Promise.all([addNodes(cluster, 'a'), createService()]);
    const scene = sceneWith([]);
    await scene.worker();
    const run = await scene.startMaintaining(['a']);
    const lengthOf = async (on: RegExp) => {
      const { wait } = nodeIn(await scene.until(run, (status) => on.test(nodeIn(status, 'a')?.wait?.on)), 'a');
      return Date.parse(wait.until) - Date.parse(wait.since);
    };
    expect(await lengthOf(/connections through default\/web/)).toBeGreaterThan(25_000);
    await scene.slipway.steer.abort(run, BY);
    expect(await lengthOf(/take the node back/)).toBeGreaterThan(25_000);
    expect(await timeOf(INCLUDED)).toBeGreaterThan(0);
  });

  async function localShop(replicas: number, policy = {}) {
    await addNodes(cluster, 'a');
    await createDeployment(cluster, WEB, { replicas });
    await Promise.all([addNodes(cluster, 'b'), createService({ externalTrafficPolicy: 'Local' })]);
    const scene = sceneWith([], { loadBalancers: { wait: '500ms' }, ...policy });
    await scene.worker();
    return scene;
  }

  it.each([
    ['evicting one of two', 2, []],
    ['adding a replica to one', 1, ['add-replica']],
  ])('is served elsewhere before its only node is excluded, by %s', async (_, replicas, remedies) => {
    const scene = await localShop(replicas, { drain: { remedies } });
    if (replicas > 1) await createPdb(cluster, WEB, { minAvailable: 1 });
    let servedElsewhere = Infinity;
    cluster.machines.onPodStarted(() => {
      servedElsewhere = Math.min(servedElsewhere, Date.now());
    });

    expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
    const excluded = await timeOf(EXCLUDED);
    expect(excluded - servedElsewhere).toBeGreaterThanOrEqual(500);
    const early = (await writes(cluster)).filter(
      ({ subresource, time }) => subresource === 'eviction' && time < excluded,
    );
    expect(early).toHaveLength(replicas - 1);
  });

  it('blocks, untouched, where no pod can move without a gap', async () => {
    const scene = await localShop(1);
    const { record } = nodeIn(await scene.maintain('a'), 'a');
    expect(record.reasons).toMatchObject([{ code: 'last-healthy-target', subject: WEB, permanent: true }]);
    expect(record.reasons[0].remedy).toContain('Allow add-replica or accept-downtime');
    expect([await changesMade(cluster), rebootCounts(cluster)]).toEqual([[], { a: 0, b: 0 }]);
  });
});

it('moves a pod of a Local Service first, so that its last healthy target in a cloud does not block', async () => {
  const scene = await createAwsScene(servers, { nodes: ['a', 'b'] });
  await patchNode(cluster, 'b', { spec: { unschedulable: true } });
  await createDeployment(cluster, 'edge', { replicas: 2 });
  await patchNode(cluster, 'b', { spec: { unschedulable: false } });
  await createService({
    externalTrafficPolicy: 'Local',
    selector: { app: 'edge' },
    ports: [{ port: 80, nodePort: 31998 }],
  });
  const { instances } = scene;
  const edge = await scene.aws.addTargetGroup({
    name: 'edge',
    service: 'default/edge',
    policy: 'Local',
    ports: [31998],
    instances,
  });
  await Promise.all([createPdb(cluster, 'edge', { minAvailable: 1 }), scene.worker()]);
  await eventually(() => edge.stateOf('a') === 'healthy' && edge.stateOf('b') !== 'healthy');
  const traffic = startTraffic(edge.url, 10);

  expect(statesOf(await scene.maintain('a'))).toEqual({ a: 'done' });
  expect(await traffic.stop()).toMatchObject({ failed: 0 });
});
