import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { DAY } from '../../core/duration.js';
import type { Selection } from '../../core/fleet/model.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, appearance, getNode, patchNode, rebootCounts } from '../support/records.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

async function sceneWith(nodes: string[], file: Record<string, unknown> = {}) {
  const scene = createScene({ temporal, clusters: { dev: cluster }, file });
  await Promise.all([addNodes(cluster, ...nodes), scene.worker()]);
  return scene;
}

it('pauses after the nodes in flight, skips and retries a node, and refuses orders that make no sense', async () => {
  const scene = await sceneWith(['a', 'b', 'c', 'd']);
  const { steer } = scene.slipway;
  const cordon = cluster.faults.hold({ method: 'PATCH', body: '"unschedulable":true' });
  const run = await scene.start();
  await cordon.reached;

  await steer.pause(run, BY);
  cordon.release();
  await scene.until(run, (status) => nodeIn(status, 'a')?.state === 'done');
  await expect(steer.pause(run, BY)).rejects.toThrow(/already paused/);
  await expect(steer.approve(run, BY)).rejects.toThrow(/no stage waits for approval/);
  await expect(steer.skip(run, 'a', BY)).rejects.toThrow(/neither waiting nor in flight/);
  expect(await scene.cli('skip', run, 'b', '--reason', 'busy tonight')).toMatchObject({ code: 0 });
  await steer.skip(run, 'c', BY);
  await scene.until(run, ({ counts }) => counts.skipped === 2);
  await steer.retry(run, { ...BY, node: 'c' });
  expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0, c: 0, d: 0 });
  await steer.resume(run, BY);

  const status = await scene.result(run);
  expect(statesOf(status)).toEqual({ a: 'done', b: 'skipped', c: 'done', d: 'done' });
  expect(nodeIn(status, 'b')?.message).toMatch(/Skipped by .*busy tonight/);
  expect(status.orders.map(({ action }) => action)).toEqual(['pause', 'skip', 'skip', 'retry', 'resume']);
  await expect(steer.resume(run, BY)).rejects.toThrow(/has ended/);
});

it('turns back a node in flight that is skipped, and goes on', async () => {
  const scene = await sceneWith(['a'], { policy: { loadBalancers: { wait: '10m' } } });
  const before = await appearance(cluster, 'a');
  const run = await scene.start();
  await scene.until(run, (status) => nodeIn(status, 'a')?.step === 'wait-for-drain');

  await scene.slipway.steer.skip(run, 'a', BY);

  expect(await scene.result(run)).toMatchObject({ state: 'done', counts: { skipped: 1 } });
  expect(await appearance(cluster, 'a')).toEqual(before);
});

it('runs hooks around the reboot, undoes a node whose hook is missing, and checks the kernel', async () => {
  const scene = await sceneWith(['a']);
  const log = join(scene.folder, 'hooks.log');
  const logs = (word: string) => ({ type: 'command', command: ['sh', '-c', `echo ${word} "$0" >> ${log}`, '{node}'] });
  const policy = { hooks: { beforeReboot: ['patch'], afterReboot: ['test'] }, reboot: { expectKernel: '6.9' } };
  scene.rewrite({
    policy,
    hooks: { patch: { type: 'command', command: [join(scene.folder, 'missing')] }, test: logs('test') },
  });
  const before = await appearance(cluster, 'a');
  const { kernelVersion: kernel, bootID: bootId } = (await getNode(cluster, 'a')).status?.nodeInfo ?? {};
  const rebooted = { reboot: 'confirmed', record: { before: { kernel, bootId }, after: { kernel: '6.8.0' } } };

  const run = await scene.start();
  expect(nodeIn(await scene.result(run), 'a')).toMatchObject({
    state: 'failed',
    reboot: 'no',
    message: expect.stringContaining('patch'),
  });
  expect(await appearance(cluster, 'a')).toEqual(before);

  scene.rewrite({ policy, hooks: { patch: logs('patch'), test: logs('test') } });
  cluster.machines.get('a').behaviour.nextKernel = '6.8.0';
  await scene.slipway.steer.retry(run, BY);
  expect(nodeIn(await scene.result(run), 'a')).toMatchObject({
    state: 'quarantined',
    message: expect.stringMatching(/kernel 6.8.0.*6.9/),
    ...rebooted,
  });

  scene.rewrite({
    policy: { ...policy, reboot: { expectKernel: '6.8' } },
    hooks: { patch: logs('patch'), test: logs('test') },
  });
  await scene.slipway.steer.retry(run, BY);
  const status = await scene.result(run);
  expect(status.counts).toEqual({ done: 1 });
  expect(nodeIn(status, 'a')).toMatchObject(rebooted);
  expect(readFileSync(log, 'utf8')).toBe('patch a\ntest a\n');
  expect(rebootCounts(cluster).a).toBe(1);
});

it('says which gate holds it up, before a node and in the soak, while the grace lasts', async () => {
  const scene = await sceneWith(['a']);
  const flag = join(scene.folder, 'healthy');
  scene.rewrite({
    gates: { smoke: { type: 'command', command: ['test', '-e', flag] } },
    policy: { health: { gates: ['smoke'], interval: '300ms', grace: '10m' } },
    stages: [{ name: 'dev', clusters: ['dev'], soak: '1h' }],
  });
  const failing = { on: expect.stringMatching(/health gates to pass: .*smoke/), next: 'If it lasts, the run pauses.' };
  const run = await scene.start();
  const held = await scene.until(run, ({ stages }) => stages[0]?.clusters[0]?.wait);
  expect(held.stages[0]?.clusters[0]?.wait).toMatchObject(failing);

  writeFileSync(flag, '');
  await scene.until(run, ({ stages }) => stages[0]?.wait?.on === 'the soak of stage dev');
  rmSync(flag);
  const soaking = await scene.until(run, ({ stages }) => stages[0]?.wait?.on !== 'the soak of stage dev');
  expect(soaking.stages[0]?.wait).toMatchObject(failing);
});

it('chooses nodes by label, uptime, kernel or their own request', async () => {
  const scene = await sceneWith(['asks', 'aged']);
  await cluster.machines.add({ name: 'pooled', labels: { pool: 'batch' } });
  await cluster.machines.add({ name: 'outdated', kernel: '4.19.0-25-amd64' });
  await patchNode(cluster, 'asks', { metadata: { annotations: { 'example.com/reboot': 'true' } } });
  cluster.machines.get('aged').bootedAt -= 40 * DAY;
  const chosen = async (selection: Selection) => {
    const { plan } = await scene.slipway.runs.preview(
      scene.name,
      'dev',
      { kind: 'rollout', selection, overrides: [] },
      { justStarted: true },
    );
    return plan.nodes.map(({ name }) => name);
  };

  expect(await chosen({ selector: 'pool in (batch)' })).toEqual(['pooled']);
  expect(await chosen({ uptimeOver: 30 * DAY })).toEqual(['aged']);
  expect(await chosen({ kernelOlderThan: '5.4' })).toEqual(['outdated']);
  expect(await scene.cli('rollout', '--yes', '--needs-reboot', 'example.com/reboot')).toMatchObject({ code: 0 });
  expect(rebootCounts(cluster)).toEqual({ asks: 1, aged: 0, pooled: 0, outdated: 0 });
});
