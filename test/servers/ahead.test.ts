import { describe, expect, it } from 'vitest';
import { isAhead } from '../../core/mark.js';
import { startTraffic } from '../../sandbox/traffic.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { allHealthy, createAwsScene } from '../support/aws-scene.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { CHECK, startOrigin, useHaproxy } from '../support/haproxy.js';
import { addNodes, getNode, rebootCounts, writes } from '../support/records.js';
import { BY, createScene, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const servers = { cluster: useCluster(), temporal: useTemporal() };
const { cluster, temporal } = servers;
const policy = { loadBalancers: { drainAhead: 1 } };
const isMarked = async (name: string) =>
  'slipway/maintenance' in ((await getNode(cluster, name)).metadata.annotations ?? {});

describe('draining ahead', () => {
  it('takes the next node out of its balancer while one reboots, and no further one, and fails no request', async () => {
    const scene = await createAwsScene(servers, { nodes: ['a', 'b', 'c', 'd'], policy });
    const a = cluster.machines.get('a');
    a.behaviour.neverReturns = true;
    await scene.worker();
    const traffic = startTraffic(scene.group.url);
    const plan = await scene.cli('plan');
    expect(plan.stdout).toMatch(/drainAhead: 1 saves/);
    const run = await scene.start();

    await eventually(() => !a.up && scene.group.stateOf('b') === 'absent');
    const b = await getNode(cluster, 'b');
    expect([isAhead(b), b.spec.unschedulable, b.spec.taints]).toEqual([true, undefined, undefined]);
    expect([scene.group.stateOf('c'), await isMarked('c')]).toEqual(['healthy', false]);
    a.powerOn();

    expect(statesOf(await scene.result(run))).toEqual({ a: 'done', b: 'done', c: 'done', d: 'done' });
    expect(await traffic.stop()).toMatchObject({ failed: 0 });
    expect(rebootCounts(cluster)).toEqual({ a: 1, b: 1, c: 1, d: 1 });
    await allHealthy(scene.group);
    const cordons = (await writes(cluster)).flatMap(({ text }) => /"unschedulable":(\w+)/.exec(text)?.[1] ?? []);
    expect(cordons).toEqual(Array(4).fill(['true', 'false']).flat());
  });

  /** `a` is rebooting and stays down. The balancer's servers do not depend on the machines. */
  async function behindHaproxy(nodes: string[], more = {}) {
    await addNodes(cluster, ...nodes);
    await createDeployment(cluster, 'db', { prefer: 'b' });
    const origins = await Promise.all(nodes.map(startOrigin));
    const lines = nodes.map((name, index) => `server ${name} ${origins[index].address} ${CHECK}`);
    const haproxy = await useHaproxy({ web: ['option httpchk', 'timeout check 10s', ...lines] });
    const clusters = { metal: { balancers: [{ type: 'haproxy', sockets: [haproxy.socket] }] } };
    const file = { policy: { loadBalancers: { drainAhead: 1, wait: '200ms' }, ...more }, clusters };
    const scene = createScene({ temporal, clusters: { metal: cluster }, file });
    const a = cluster.machines.get('a');
    a.behaviour.neverReturns = true;
    const hasRejoined = async () => {
      await haproxy.reaches('web/b', 'UP');
      await eventually(async () => !(await isMarked('b')));
    };
    return { ...scene, haproxy, origins, a, hasRejoined };
  }

  it('puts the node back on a pause, and gives it its turn after the resume', async () => {
    const { haproxy, a, hasRejoined, ...scene } = await behindHaproxy(['a', 'b', 'c']);
    await scene.worker();
    const run = await scene.start({ selection: { nodes: ['a', 'b'] } });
    await haproxy.reaches('web/b', 'MAINT');
    await scene.slipway.steer.pause(run, BY);
    await hasRejoined();
    await eventually(() => !a.up);
    a.powerOn();
    await scene.slipway.steer.resume(run, BY);
    expect(statesOf(await scene.result(run))).toEqual({ a: 'done', b: 'done' });
  });

  it.each([
    ['the cluster is frozen', (scene) => scene.cli('freeze', 'add', '--reason', 'incident')],
    ['the only other target fails', (scene) => Object.assign(scene.origins[2], { sick: true })],
    ['the run is aborted', (scene, run) => scene.slipway.steer.abort(run, BY)],
    ['its cluster workflow is terminated', (_, run) => temporal.client.workflow.getHandle(`${run}/metal`).terminate()],
  ])('puts the node back when %s', async (_, happen) => {
    const scene = await behindHaproxy(['a', 'b', 'c']);
    await scene.worker();
    const run = await scene.start();
    await scene.haproxy.reaches('web/b', 'MAINT');
    await eventually(() => !scene.a.up);
    await happen(scene, run);
    await scene.hasRejoined();
    expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0, c: 0 });
    expect((await writes(cluster)).filter(({ text }) => text.includes('eviction'))).toEqual([]);
  });

  it('puts the node back when the one before it is quarantined', async () => {
    const scene = await behindHaproxy(['a', 'b', 'c'], { reboot: { timeout: '4s' } });
    await scene.worker();
    const run = await scene.start();
    await scene.haproxy.reaches('web/b', 'MAINT');
    expect((await scene.result(run)).state).toBe('halted');
    expect([await scene.haproxy.status('web/b'), await isMarked('b')]).toEqual(['UP', false]);
    expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0, c: 0 });
  });

  it('takes out a node that waits for a place which a cordoned node has, and puts it back on a pause', async () => {
    const { haproxy, a, hasRejoined, ...scene } = await behindHaproxy(['a', 'b', 'c', 'd'], { maxUnavailable: 2 });
    await cluster.api.patch('/api/v1/nodes/d', { spec: { unschedulable: true } });
    await scene.worker();
    const first = await scene.start({ selection: { nodes: ['a'] } });
    await eventually(() => !a.up);
    const second = await scene.start({ selection: { nodes: ['b'] } });
    await haproxy.reaches('web/b', 'MAINT');
    const b = await getNode(cluster, 'b');
    expect([isAhead(b), b.spec.unschedulable, b.spec.taints]).toEqual([true, undefined, undefined]);

    await scene.slipway.steer.pause(second, BY);
    await hasRejoined();
    await scene.slipway.steer.resume(second, BY);
    a.powerOn();
    expect(statesOf(await scene.result(first))).toEqual({ a: 'done' });
    expect(statesOf(await scene.result(second))).toEqual({ b: 'done' });
    expect(rebootCounts(cluster)).toEqual({ a: 1, b: 1, c: 0, d: 0 });
  });

  it('takes out only one of those that wait behind another run, and gives that one the next place', async () => {
    const { haproxy, a, ...scene } = await behindHaproxy(['a', 'b', 'c', 'd']);
    await scene.worker();
    const runs = [await scene.start({ selection: { nodes: ['a'] } })];
    await eventually(() => !a.up);
    runs.push(await scene.start({ selection: { nodes: ['b'] } }));
    await haproxy.reaches('web/b', 'MAINT');
    runs.push(await scene.start({ selection: { nodes: ['c'] } }));
    await eventually(async () => JSON.stringify(await scene.slipway.runs.status(runs[2])).includes('a place in'));
    expect([await haproxy.status('web/c'), await isMarked('c')]).toEqual(['UP', false]);

    a.powerOn();
    for (const run of runs) expect((await scene.result(run)).counts).toEqual({ done: 1 });
    const cordons = (await writes(cluster)).filter(({ text }) => text.includes('"unschedulable":true'));
    expect(cordons.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
  });

  it('never takes the last healthy target, which still has its turn', async () => {
    const scene = await behindHaproxy(['a', 'b']);
    await scene.worker();
    const run = await scene.start();
    await eventually(() => !scene.a.up);
    scene.a.powerOn();
    expect(statesOf(await scene.result(run))).toEqual({ a: 'done', b: 'done' });
    expect(scene.haproxy.log()).not.toContain('has no server available');
  });

  it('is undone by recover once its worker has died', async () => {
    const scene = await behindHaproxy(['a', 'b', 'c']);
    const worker = await scene.workerProcess();
    await scene.start();
    await scene.haproxy.reaches('web/b', 'MAINT');
    worker.kill('SIGKILL');
    expect((await scene.cli('recover', 'b', '--yes')).code).toBe(0);
    await scene.hasRejoined();
  });
});
