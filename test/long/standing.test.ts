import { expect, it } from 'vitest';
import { readFleetFile } from '../../worker/fleet-file.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes } from '../support/records.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';
import { rebootFromOutside, watcherOf } from '../support/watcher.js';

const cluster = useCluster();
const temporal = useTemporal();

it('outlives an unreachable cluster and its own history, and follows the file', async () => {
  await addNodes(cluster, 'a', 'b');
  const file = { clusters: { dev: { inventory: { interval: '100ms' } } } };
  const scene = createScene({ temporal, clusters: { dev: cluster }, file });
  const { report, status, looked } = watcherOf(scene);
  const apply = async () => (await scene.slipway.schedules(readFleetFile(scene.path)).apply()).map((it) => it.change);
  const describe = () => temporal.client.workflow.getHandle(`${scene.name}/dev/inventory`).describe();
  const outage = cluster.faults.disconnect({});
  const worker = await scene.worker();
  expect([await apply(), await apply()]).toEqual([['create'], ['none']]);
  expect((await eventually(async () => (await status())?.problem)).message).toMatch(/\S/);
  outage.remove();
  await looked();
  expect((await status())?.problem).toBeUndefined();

  const { runId } = await describe();
  await rebootFromOutside(cluster, 'b');
  await eventually(async () => (await describe()).runId !== runId);
  await looked();
  expect((await describe()).memo?.changes).toHaveLength(1);

  // With no watcher at work, only the node workflow's record can tell our reboot from the one after it.
  const pause = cluster.faults.hold({ path: '/version', times: Infinity });
  await pause.reached;
  expect((await scene.maintain('a')).state).toBe('done');
  await rebootFromOutside(cluster, 'a');
  pause.release();
  await looked();
  await worker.stop();
  const summary = async () => (await report()).changes.map(({ subject, bySlipway }) => `${subject} ${bySlipway}`);
  await expect.poll(summary).toEqual(['b false', 'a true', 'a false']);
  expect((await scene.cli('schedule', 'list')).stdout).toMatch(/dev\/inventory +active/);

  // A cancellation that no worker has seen yet counts, and does not take the next watcher with it.
  scene.rewrite({});
  expect([await apply(), await apply()]).toEqual([['delete'], []]);
  scene.rewrite(file);
  expect(await apply()).toEqual(['create']);
  await scene.worker();
  await looked();
  scene.rewrite({});
  await apply();
  await expect.poll(async () => (await describe()).status.name, { timeout: 20_000 }).toBe('CANCELLED');
  expect(await summary()).toHaveLength(3);
});
