import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { connect, startWorker, UsageError } from '../../client/index.js';
import { listen, shut } from '../../sandbox/loopback.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, appearance, rebootCounts } from '../support/records.js';
import { createScene, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const EXAMPLE = fileURLToPath(new URL('../../examples/own-provider.ts', import.meta.url));
const TSX = createRequire(import.meta.url).resolve('tsx');

it('the example reboots a node with its own provider, asking again after a refusal', async () => {
  await addNodes(cluster, 'a');
  const asked: string[] = [];
  const power = createServer(({ url = '' }, response) => {
    const isBusy = asked.push(url) === 1;
    if (!isBusy) cluster.machines.get('a').reboot();
    response.writeHead(isBusy ? 429 : 202).end();
  });
  onTestFinished(() => shut(power));
  const file = { clusters: { prod: { provider: undefined } } };
  const { folder } = createScene({ temporal, clusters: { prod: cluster }, file });
  const env = {
    HOME: folder,
    TEMPORAL_ADDRESS: temporal.address,
    POWER_URL: `http://127.0.0.1:${await listen(power)}`,
  };

  const options = { cwd: folder, env, extendEnv: false, timeout: 90_000 };
  const { stdout } = await execa(process.execPath, ['--import', TSX, EXAMPLE, 'prod', 'a'], options);

  expect(stdout).toMatch(/a: done$/);
  expect(asked).toEqual(['/machines/a/reset', '/machines/a/reset']);
  expect(rebootCounts(cluster)).toEqual({ a: 1 });
});

it('a program approves a rollout that holds a node, and releases the node', async () => {
  await addNodes(cluster, 'a', 'b');
  const stages = [{ name: 'live', clusters: ['prod'], approval: true }];
  const scene = createScene({ temporal, clusters: { prod: cluster }, file: { stages } });
  const env = { TEMPORAL_ADDRESS: temporal.address, TEMPORAL_CONFIG_FILE: `${scene.folder}/none.toml` };
  const worker = await startWorker({ file: scene.path, env, log: { info() {}, warn() {} } });
  onTestFinished(worker.stop);
  const fleet = await connect({ fleet: worker.fleet, user: 'pipeline', env });
  onTestFinished(fleet.close);

  const run = await fleet.rollout({ select: { nodes: ['a'] }, hold: true });
  for await (const { stages } of run.follow()) if (stages[0]?.state === 'awaiting-approval') break;
  await fleet.run(run.id).approve({ reason: 'tests pass' });
  const status = await run.result();

  expect(statesOf(status)).toEqual({ a: 'held' });
  expect(status.approvals).toMatchObject([{ by: { name: 'pipeline' }, reason: 'tests pass' }]);
  await expect(run.pause()).rejects.toThrow(UsageError);
  await fleet.release({ cluster: 'prod', node: 'a' });
  expect(await appearance(cluster, 'a')).toMatchObject({ cordoned: false });
  await expect
    .poll(() => fleet.history({ node: 'a' }), { timeout: 10_000 })
    .toMatchObject([{ mode: 'release' }, { outcome: 'held' }]);
  expect(await fleet.changes({ clusters: ['prod'] })).toMatchObject({ changes: [] });
});
