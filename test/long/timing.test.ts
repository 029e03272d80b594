import { expect, it } from 'vitest';
import type { RunStatus } from '../../client/status.js';
import { HOUR, MINUTE } from '../../core/duration.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import { ensureSearchAttributes } from '../../worker/search-attributes.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, appearance, changesMade, ledgerOf, rebootCounts } from '../support/records.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';
import { closedWindow, windowBetween, windowClosingIn } from '../support/windows.js';

const cluster = useCluster();
const temporal = useTemporal();
const waitOf = (status: RunStatus) => status.stages[0]?.clusters[0]?.wait;

async function sceneWith(file: Record<string, unknown>, nodes = ['a']) {
  const scene = createScene({ temporal, clusters: { prod: cluster }, file });
  await Promise.all([addNodes(cluster, ...nodes), scene.worker()]);
  return scene;
}

it('sleeps on a timer until its window opens, and starts then', async () => {
  const scene = await sceneWith({});
  const opens = Math.ceil((Date.now() + 4000) / MINUTE) * MINUTE;
  scene.rewrite({ clusters: { prod: { windows: [windowBetween(opens, opens + HOUR)] } } });
  const run = await scene.start();

  expect(statesOf(await scene.result(run))).toEqual({ a: 'done' });
  expect((await changesMade(cluster))[0]?.time).toBeGreaterThanOrEqual(opens);
});

it('starts no node that would outlast the window, and reports a window that is too short for any', async () => {
  const windows = [windowClosingIn(10)];
  const scene = await sceneWith({ policy: { nodeDuration: '20m' }, clusters: { prod: { windows } } });
  const run = await scene.start();
  const { until = '' } = waitOf(await scene.until(run, waitOf)) ?? {};
  expect(Date.parse(until) - Date.now()).toBeGreaterThan(22 * HOUR);
  await scene.slipway.steer.abort(run, BY);

  scene.rewrite({ policy: { nodeDuration: '2h' }, clusters: { prod: { windows } } });
  expect(nodeIn(await scene.rollout(), 'a')).toMatchObject({
    state: 'skipped',
    message: expect.stringMatching(/needs about 2h.*longest window is 1h10m/),
  });
  expect(await changesMade(cluster)).toEqual([]);
});

it('looks at the window again after waiting for a place', async () => {
  const scene = await sceneWith({ policy: { loadBalancers: { wait: '10m' } } }, ['a', 'b']);
  const first = await scene.startMaintaining(['a']);
  await scene.until(first, (status) => nodeIn(status, 'a')?.step === 'wait-for-drain');
  const second = await scene.startMaintaining(['b']);
  await scene.until(second, (status) =>
    /a place in the budget of 1, taken by a/.test(nodeIn(status, 'b')?.wait?.on ?? ''),
  );

  scene.rewrite({ clusters: { prod: { windows: [closedWindow()] } } });
  await scene.slipway.steer.abort(first, BY);

  expect(statesOf(await scene.until(second, waitOf))).toEqual({ b: 'deferred' });
  expect((await changesMade(cluster)).filter(({ name }) => name === 'b')).toEqual([]);
  expect((await ledgerOf(cluster)).places).toEqual({});
});

it('does not let a node that waits for a place begin while its run is paused', async () => {
  const scene = await sceneWith({}, ['a', 'b']);
  const { steer } = scene.slipway;
  const reboot = cluster.faults.hold({ method: 'PATCH', path: '/nodes/a', body: 'bootId' });
  const first = await scene.startMaintaining(['a']);
  await reboot.reached;
  const second = await scene.startMaintaining(['b']);
  await scene.until(second, (status) => nodeIn(status, 'b')?.wait);

  await steer.pause(second, BY);
  await scene.until(second, (status) => nodeIn(status, 'b')?.state === 'deferred');
  reboot.release();
  await scene.result(first);
  expect((await changesMade(cluster)).filter(({ name }) => name === 'b')).toEqual([]);

  await steer.resume(second, BY);
  expect((await scene.result(second)).counts).toEqual({ done: 1 });
});

it('lets a freeze turn back a node that is not yet cordoned, while one that is finishes', async () => {
  const scene = await sceneWith({ policy: { maxUnavailable: 2 } }, ['a', 'b', 'c']);
  const before = await appearance(cluster, 'b');
  const pastCordon = cluster.faults.holdReply({ method: 'PATCH', path: '/nodes/a', body: '"unschedulable":true' });
  const beforeCordon = cluster.faults.hold({ method: 'PATCH', path: '/nodes/b', body: 'load-balancers":"true"' });
  const run = await scene.start();
  await Promise.all([pastCordon.reached, beforeCordon.reached]);

  expect(await scene.cli('freeze', 'add', '--reason', 'incident', '--until', '2h')).toMatchObject({ code: 0 });
  pastCordon.release();
  beforeCordon.release();

  await scene.until(
    run,
    (status) => waitOf(status) && nodeIn(status, 'a')?.state === 'done' && nodeIn(status, 'b')?.state === 'deferred',
  );
  expect(await appearance(cluster, 'b')).toEqual(before);
  expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0, c: 0 });
  const { clusters } = JSON.parse((await scene.cli('calendar', '--days', '1', '-o', 'json')).stdout);
  expect(clusters).toMatchObject([
    { name: 'prod', openings: [{ start: (await ledgerOf(cluster)).freezes[0]?.until, end: expect.any(String) }] },
  ]);
});

it('ignores only the rule that it is told to, and records that', async () => {
  const freezes = [{ from: '2020-01-01', through: '2099-01-01', timezone: 'UTC', reason: 'for ever' }];
  const scene = await sceneWith({ clusters: { prod: { windows: [closedWindow()], freezes } } });
  for (const [ignored, waitsFor] of [
    ['window', /freeze/],
    ['freeze', /window/],
  ] as const) {
    const run = await scene.start({ overrides: [ignored], reason: 'CVE' });
    expect(waitOf(await scene.until(run, waitOf))?.on).toMatch(waitsFor);
    await scene.slipway.steer.abort(run, BY);
  }

  const status = await scene.rollout({ overrides: ['window', 'freeze'], reason: 'CVE' });
  expect(nodeIn(status, 'a')?.record).toMatchObject({
    outcome: 'done',
    overrides: ['window', 'freeze'],
    reason: 'CVE',
  });
});

it('fires a rollout on its schedule, and makes up no run that it missed in a freeze', async () => {
  const scene = await sceneWith({ schedules: [{ name: 'often', cron: '@every 1s', timezone: 'UTC' }] });
  const { id } = JSON.parse((await scene.cli('freeze', 'add', '--reason', 'sale', '-o', 'json')).stdout);
  expect((await scene.cli('schedule', 'apply')).stdout).toMatch(/create +often/);
  const schedule = temporal.client.schedule.getHandle(`${scene.name}/often`);
  await eventually(async () => (await schedule.describe()).info.numActionsSkippedOverlap >= 2);

  await schedule.pause();
  await scene.cli('freeze', 'remove', id);

  const { info } = await schedule.describe();
  const status = await scene.result(info.recentActions[0]?.action.workflow.workflowId ?? '');
  expect(nodeIn(status, 'a')?.record).toMatchObject({ outcome: 'done', requestedBy: { name: 'schedule often' } });
  expect((await schedule.describe()).info.numActionsTaken).toBe(1);
});

it("skips a firing while a run of its schedule is going that Temporal's schedule did not start", async () => {
  const scene = await sceneWith({ clusters: { prod: { windows: [closedWindow()] } } });
  const retried = await scene.start({ schedule: 'weekly' });
  await eventually(async () => (await scene.slipway.runs.list(scene.name)).length > 0);

  expect(await scene.rollout({ schedule: 'weekly' })).toMatchObject({
    state: 'aborted',
    message: expect.stringContaining(`${retried} is still going`),
  });
});

it('applies schedules idempotently, keeps a pause, and removes only its own', async () => {
  const monthly = { name: 'monthly', cron: '0 9 1 * *', timezone: 'Europe/Zurich' };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file: { schedules: [monthly] } });
  await ensureSearchAttributes(temporal.client);
  const schedules = () => scene.slipway.schedules(readFleetFile(scene.path));
  const apply = async () => (await schedules().apply()).map(({ name, change }) => `${change} ${name}`);
  const action = { type: 'startWorkflow', workflowType: 'backup', taskQueue: 'theirs' } as const;
  const foreign = await temporal.client.schedule.create({ scheduleId: `${scene.name}/backup`, spec: {}, action });

  expect([await apply(), await apply()]).toEqual([['create monthly'], ['none monthly']]);
  await schedules().act('pause', 'monthly');
  scene.rewrite({ schedules: [{ ...monthly, cron: '0 9 2 * *' }] });
  expect(await apply()).toEqual(['update monthly']);
  await expect
    .poll(() => schedules().list())
    .toMatchObject([{ name: 'monthly', paused: true, what: expect.stringContaining('0 9 2 * *') }]);

  scene.rewrite({});
  await expect.poll(apply, { timeout: 20_000 }).toEqual(['delete monthly']);
  expect((await foreign.describe()).scheduleId).toBe(`${scene.name}/backup`);
});
