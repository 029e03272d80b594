// The CLI with no Temporal set-up at all.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { createAwsScene } from '../support/aws-scene.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, appearance, changesMade, ledgerOf, rebootCounts } from '../support/records.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

it('maintains a node with no fleet file, and after a hard kill the same command resumes the run', async () => {
  const scene = await createAwsScene({ cluster, temporal }, { nodes: ['a', 'b'] });
  await rm(scene.path);
  const env = { ...(await scene.embedded()), KUBECONFIG: cluster.kubeconfig };
  const command = ['maintain', 'a', '--context', cluster.context, '--yes'];
  const machine = cluster.machines.get('a');
  machine.behaviour.neverReturns = true;

  const first = scene.spawn(command, env);
  const [, run] = await first.says(/Run (\S+), Temporal UI at http/);
  await first.says(/a {2}verify/);
  await first.kill('SIGKILL');
  machine.powerOn();

  const status = await scene.spawn(['status', `${run}`], env).finished;
  expect(status.stdout).toMatch(/a +verify +reboot sent[\s\S]*No worker is polling/);
  expect((await appearance(cluster, 'a')).cordoned).toBe(true);

  const second = await scene.spawn([...command, '-o', 'json'], env).finished;
  expect(second.code, second.output).toBe(0);
  expect(JSON.parse(second.stdout)).toMatchObject({ id: run, state: 'done', counts: { done: 1 } });
  expect(rebootCounts(cluster).a).toBe(1);
});

it('aborts on Ctrl-C and restores the node, even when the command that owned the server has left', async () => {
  await addNodes(cluster, 'a', 'b');
  const file = { policy: { maxUnavailable: 2, loadBalancers: { wait: '10m' } } };
  const scene = createScene({ temporal, clusters: { dev: cluster }, file });
  const env = await scene.embedded();
  const looks = () => Promise.all(['a', 'b'].map((node) => appearance(cluster, node)));
  const before = await looks();

  const owner = scene.spawn(['maintain', 'a', '--yes'], env);
  await owner.says(/a {2}wait-for-drain/);
  const guest = scene.spawn(['maintain', 'b', '--yes'], env);
  await guest.says(/b {2}wait-for-drain/);

  expect(await owner.kill('SIGINT')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/a {2}aborted.*as it was found/),
  });
  await eventually(async () => (await appearance(cluster, 'b')).taints.length === 1);
  expect(await guest.kill('SIGINT')).toMatchObject({ code: 1, stdout: expect.stringMatching(/b {2}aborted/) });
  expect(await looks()).toEqual(before);
  expect((await ledgerOf(cluster)).places).toEqual({});
});

it('refuses mistakes before it starts any server or touches anything', async () => {
  await addNodes(cluster, 'worker-1');
  const scene = createScene({ temporal, clusters: { dev: cluster } });
  const env = await scene.embedded();
  const refusal = async (...args: string[]) => {
    const { code, stderr } = await scene.spawn(args, env).finished;
    return `${code} ${stderr}`;
  };

  expect(await refusal('maintain', 'worker-l', '--yes')).toMatch(
    /^2 There is no node "worker-l".*Did you mean "worker-1"/,
  );
  expect(await refusal('maintain', 'worker-1')).toMatch(/^2 .*Pass --yes/);
  expect(await refusal('maintain', 'worker-1', '--yes', '--detach')).toMatch(
    /^2 --detach needs a Temporal server that outlives/,
  );
  expect(await refusal('rollout', '--yes', '--ignore-window')).toMatch(/^2 --ignore-window .*needs --reason/);
  expect(await refusal('rollout', '--force')).toMatch(/^2 error: unknown option '--force'/);
  scene.rewrite({ policy: { maxUnavailible: 1 } });
  expect(await refusal('rollout', '--yes')).toMatch(/^2 slipway.yaml:\d+:\d+ .*Did you mean "maxUnavailable"/);

  expect(await changesMade(cluster)).toEqual([]);
  expect(existsSync(`${env.SLIPWAY_STATE_DIR}/temporal.db`)).toBe(false);
});
