// One name for two clusters, and two names for one.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import { createAwsScene } from '../support/aws-scene.js';
import { useClusters } from '../support/cluster.js';
import { addNodes, changesMade, rebootCounts } from '../support/records.js';
import { BY, createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const [ours, theirs] = useClusters(2) as [SandboxCluster, SandboxCluster];
const temporal = useTemporal();

/** As k3s writes it. */
function writeAsDefault(path: string, cluster: SandboxCluster) {
  const config = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  const contexts = [{ ...config.contexts[0], name: 'default' }];
  writeFileSync(path, stringify({ ...config, contexts, 'current-context': 'default' }));
  return path;
}

it('keeps a run from a worker whose context was repointed, warns of that worker, and goes on with the right one', async () => {
  await Promise.all([addNodes(ours, 'a'), addNodes(theirs, 'a')]);
  const file = { stages: [{ name: 'prod', clusters: ['prod'] }], policy: { notice: '4s' } };
  const scene = createScene({ temporal, clusters: { prod: ours }, file });
  const first = await scene.worker();
  const run = await scene.start();
  await scene.until(run, ({ stages }) => stages[0]?.clusters[0]?.wait);
  await first.stop();

  const { kubeconfig, context } = theirs;
  scene.rewrite({ ...file, clusters: { prod: { kubeconfig, context, provider: theirs.commandProvider() } } });
  const repointed = readFleetFile(scene.path);
  scene.rewrite(file);
  await scene.worker({ fleet: () => repointed });
  const [doctor] = await Promise.all([
    scene.cli('doctor', '-o', 'json'),
    scene.until(run, ({ unattended }) => unattended.some((queue) => queue.includes('/prod@'))),
  ]);
  expect(doctor.stdout).toMatch(/differs from slipway.yaml in the cluster that it leads to/);

  await scene.worker();
  expect((await scene.result(run)).counts).toEqual({ done: 1 });
  expect([rebootCounts(ours), await changesMade(theirs)]).toEqual([{ a: 1 }, []]);
});

it('keeps two terminals whose contexts are both called default to their own clusters, and refuses to resume on the other', async () => {
  const [scene] = await Promise.all([
    createAwsScene({ cluster: ours, temporal }, { nodes: ['a', 'b'] }),
    addNodes(theirs, 'a', 'c'),
  ]);
  rmSync(scene.path);
  const env = await scene.embedded();
  const [here, there] = [ours, theirs].map((cluster, index) => ({
    ...env,
    KUBECONFIG: writeAsDefault(join(scene.folder, `kubeconfig-${index}`), cluster),
  }));
  const machine = ours.machines.get('a');
  machine.behaviour.neverReturns = true;
  const first = scene.spawn(['maintain', 'a', '--yes'], here);
  await first.says(/a {2}verify/);

  const second = await scene.spawn(['maintain', 'c', '--yes', '--hold'], there).finished;
  expect(second.output).toMatch(/c +held/);
  await first.kill('SIGKILL');
  machine.powerOn();
  const repeated = await scene.spawn(['maintain', 'a', '--yes'], there).finished;
  expect(repeated).toMatchObject({ code: 2, stderr: expect.stringMatching(/began on another cluster/) });

  expect(await scene.spawn(['maintain', 'a', '--yes'], here).finished).toMatchObject({ code: 0 });
  expect([rebootCounts(ours), rebootCounts(theirs)]).toEqual([
    { a: 1, b: 0 },
    { a: 0, c: 0 },
  ]);
});

it('refuses one cluster under two names, is not blocked by an entry that is away, and holds a cluster that leaves the file', async () => {
  await addNodes(ours, 'a');
  const scene = createScene({ temporal, clusters: { dev: ours, prod: ours } });
  await scene.worker({ clusters: ['dev'] });
  const same = /dev and prod are the same cluster/;
  const [run, cli, doctor] = await Promise.all([
    scene.rollout({ clusters: ['dev'] }),
    scene.cli('rollout', '--cluster', 'dev', '--yes'),
    scene.cli('doctor', '-o', 'json'),
  ]);
  expect(run).toMatchObject({ state: 'halted', message: expect.stringMatching(same) });
  expect(cli).toMatchObject({ code: 2, stderr: expect.stringMatching(same) });
  expect(doctor).toMatchObject({ code: 2, stdout: expect.stringMatching(same) });

  const prod = { context: 'absent' };
  scene.rewrite({
    clusters: {
      prod,
      dev: { freezes: [{ from: '2020-01-01', through: '2099-01-01', timezone: 'UTC', reason: 'sale' }] },
    },
  });
  const waiting = await scene.start({ clusters: ['dev'] });
  await scene.until(waiting, ({ stages }) => stages[0]?.clusters[0]?.wait?.on === 'the freeze to end');
  const frozen = readFileSync(scene.path, 'utf8');
  writeFileSync(scene.path, frozen.replace('  dev:', '  renamed:'));
  await scene.slipway.steer.pause(waiting, BY);
  await scene.until(waiting, ({ stages }) => !stages[0]?.clusters[0]?.wait);
  await scene.slipway.steer.resume(waiting, BY);
  await scene.until(waiting, ({ pause }) => pause?.on.includes("dev is no longer in the worker's fleet file"));
  expect(await changesMade(ours)).toEqual([]);
});
