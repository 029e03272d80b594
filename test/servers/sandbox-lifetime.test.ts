import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { eventually } from '../support/eventually.js';
import { liveProcesses } from '../support/processes.js';

const built = (path: string) => new URL(`../../dist/${path}`, import.meta.url).href;

const OWNER = `
  import { startCluster } from '${built('sandbox/cluster.js')}';
  import { createPod } from '${built('sandbox/workloads.js')}';
  import { startTemporalServer } from '${built('worker/temporal-server.js')}';
  const [cluster, temporal] = await Promise.all([startCluster({ name: 'own', controllers: false }), startTemporalServer()]);
  process.once('SIGINT', async () => {
    await cluster.machines.add({ name: 'a' });
    await createPod(cluster, 'web', { spec: { nodeName: 'a' } });
    await Promise.all([cluster.stop(), temporal.stop()]);
  });
  console.log(cluster.kubeconfig);
`;

async function startOwner() {
  const owner = spawn(process.execPath, ['--input-type=module', '-e', OWNER], {
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void owner.kill('SIGKILL'));
  const [kubeconfig] = await once(owner.stdout, 'data');
  const folder = dirname(`${kubeconfig}`);
  const groups = liveProcesses().flatMap(({ parent, group }) => (parent === owner.pid ? group : []));
  // etcd, the API server, Temporal and the folder's sweeper.
  expect(groups).toHaveLength(4);
  expect(existsSync(folder)).toBe(true);
  const isClean = () => !existsSync(folder) && !liveProcesses().some(({ group }) => groups.includes(group));
  return { owner, isClean };
}

it('leaves no process and no folder when its owner gets SIGKILL', async () => {
  const { owner, isClean } = await startOwner();
  owner.kill('SIGKILL');
  await eventually(isClean);
});

it("still works after a terminal's Ctrl-C, and then lets its owner stop it and exit", async () => {
  const { owner, isClean } = await startOwner();
  process.kill(-Number(owner.pid), 'SIGINT');
  expect(await once(owner, 'exit')).toEqual([0, null]);
  await eventually(isClean);
});
