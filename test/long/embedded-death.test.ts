import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, appearance, rebootCounts } from '../support/records.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

it('starts the embedded server again when it dies, says so, and finishes the node', async () => {
  await addNodes(cluster, 'a', 'b');
  const scene = createScene({ temporal, clusters: { dev: cluster } });
  const machine = cluster.machines.get('a');
  machine.behaviour.neverReturns = true;
  const command = scene.spawn(['maintain', 'a', '--yes'], await scene.embedded());
  await command.says(/a {2}verify/);
  await eventually(() => !machine.up);
  const children = readFileSync(`/proc/${command.pid}/task/${command.pid}/children`, 'utf8').trim().split(' ');
  const server = children.find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('start-dev'));

  process.kill(Number(server), 'SIGKILL');
  await command.says(/has died, and is started again/);
  machine.powerOn();

  const { code, output } = await command.finished;
  expect(code, output).toBe(0);
  expect([rebootCounts(cluster).a, (await appearance(cluster, 'a')).cordoned]).toEqual([1, false]);
});
