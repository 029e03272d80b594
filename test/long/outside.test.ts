// The CLI against a Temporal server and a worker that are not its own.
import { writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { defineSearchAttributeKey } from '@temporalio/common';
import { expect, it } from 'vitest';
import { freePort } from '../../worker/programs/ports.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, appearance, ledgerOf } from '../support/records.js';
import { createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();
const SLOW = { policy: { loadBalancers: { wait: '10m' } } };

async function waitingScene() {
  const scene = createScene({ temporal, clusters: { dev: cluster }, file: SLOW });
  await Promise.all([addNodes(cluster, 'a', 'b'), scene.worker()]);
  return { ...scene, before: await appearance(cluster, 'a') };
}

it('detaches on Ctrl-C, explains the wait in status and in the Temporal UI, and aborts on request', async () => {
  const scene = await waitingScene();
  writeFileSync(`${scene.folder}/mine.yaml`, (await readFile(scene.path, 'utf8')).replace('10m', '1m'));
  const cli = scene.spawn(['maintain', 'a', '--yes', '-f', 'mine.yaml']);
  const [, run = ''] = await cli.says(/Run (\S+)\n/);
  await scene.until(run, (status) => nodeIn(status, 'a')?.wait);

  expect(await cli.kill('SIGINT')).toMatchObject({
    code: 130,
    stderr: expect.stringMatching(/worker's fleet file differs[\s\S]*Detached/),
  });
  const { stdout } = await scene.cli('status');
  expect(stdout).toMatch(/a +wait-for-drain +not rebooted +waiting for connections to end.*\d\d:\d\d/);
  expect(stdout).toContain(`slipway abort ${run}`);

  const node = temporal.client.workflow.getHandle(`${scene.name}/dev/node/a`);
  const { typedSearchAttributes, staticSummary } = await node.describe();
  const attribute = (name: string) => typedSearchAttributes.get(defineSearchAttributeKey(name, 'KEYWORD'));
  expect(['SlipwayCluster', 'SlipwayNode', 'SlipwayStep'].map(attribute)).toEqual(['dev', 'a', 'wait-for-drain']);
  expect(await staticSummary()).toBe('reboot a');
  expect(await node.query('__temporal_workflow_metadata')).toMatchObject({
    currentDetails: expect.stringContaining('wait-for-drain'),
  });

  expect(await scene.cli('abort', run.slice(-4), '--reason', 'wrong node')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/aborted.*wrong node/),
  });
  expect(await appearance(cluster, 'a')).toEqual(scene.before);
});

it('takes a cancel in the Temporal UI as an abort', async () => {
  const scene = await waitingScene();
  const run = await scene.start();
  await scene.until(run, (status) => nodeIn(status, 'a')?.step === 'wait-for-drain');

  await temporal.client.workflow.getHandle(run).cancel();

  const status = await scene.result(run);
  expect([status.state, statesOf(status)]).toEqual(['aborted', { a: 'aborted' }]);
  expect(await appearance(cluster, 'a')).toEqual(scene.before);
});

it('shows what a terminated run left behind, and recover puts it back without Temporal', async () => {
  const scene = await waitingScene();
  const { stdout } = await scene.cli('rollout', '--yes', '--detach', '-o', 'json');
  const { id } = JSON.parse(stdout);
  await scene.until(id, (status) => nodeIn(status, 'a')?.step === 'wait-for-drain');
  for (const workflow of [`${scene.name}/dev/node/a`, `${id}/dev`, id])
    await temporal.client.workflow.getHandle(workflow).terminate();

  expect((await scene.cli('status', id)).stdout).toMatch(
    /terminated[\s\S]*a +left-behind[\s\S]*slipway recover a --cluster dev/,
  );
  const recovered = await scene.spawn(['recover', '--yes'], { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` })
    .finished;
  expect(recovered).toMatchObject({ code: 0, stdout: expect.stringMatching(/a +restored/) });
  expect(await appearance(cluster, 'a')).toEqual(scene.before);
  expect((await ledgerOf(cluster)).places).toEqual({});
});

it('says so, with exit 4, when no worker is polling or Temporal is not there', async () => {
  const scene = createScene({ temporal, clusters: { dev: cluster } });

  expect(await scene.cli('rollout', '--yes')).toMatchObject({
    code: 4,
    stderr: expect.stringMatching(/No worker is polling slipway\/.*slipway worker/),
  });
  const nowhere = await scene.spawn(['status'], { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` }).finished;
  expect(nowhere).toMatchObject({ code: 4, stderr: expect.stringMatching(/Cannot reach Temporal/) });
});
