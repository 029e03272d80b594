import { expect, it } from 'vitest';
import { nodeWorkflowId } from '../../core/run/names.js';
import { useClusters } from '../support/cluster.js';
import { failPending } from '../support/pending.js';
import { addNodes } from '../support/records.js';
import { azureGovernment, expectOnly, loggedCommands, momentsOf, scalingGroupIn } from '../support/replacing.js';
import { createScene, nodeIn } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const [asg, aks, uniform, flexible, command] = useClusters(5);
const temporal = useTemporal();

it('grows once and removes once with each provider, though a worker is killed on both sides of each call', {
  timeout: 240_000,
}, async () => {
  const { azure, poolIn, settings } = await azureGovernment();
  const [{ aws, workers, provider, traffic }, pools] = await Promise.all([
    scalingGroupIn(asg, ['a']),
    Promise.all([poolIn(aks, 'aks'), poolIn(uniform, 'uniform'), poolIn(flexible, 'flexible')]),
    addNodes(command, 'a'),
  ]);
  const clusters = { asg, aks, uniform, flexible, command };
  const scene = createScene({ temporal, clusters, env: { ...azure.env, ...aws.env } });
  const programs = loggedCommands(command, scene.folder);
  scene.rewrite({
    clusters: {
      asg: { provider },
      aks: settings,
      uniform: settings,
      flexible: settings,
      command: { provider: programs.provider },
    },
    policy: { action: 'replace', reboot: { timeout: '15s' } },
  });
  const old = { asg: 'a', aks: pools[0].old, uniform: pools[1].old, flexible: pools[2].old, command: 'a' };

  const runs: Record<string, string> = {};
  for (const moment of ['beforeAdding', 'afterAdding', 'beforeRemoving', 'afterRemoving'] as const) {
    // Nothing can tell whether a program has run, so one whose worker died before it gave a name is not waited for.
    const names = Object.keys(clusters).filter((name) => name !== 'command' || moment !== 'beforeAdding');
    const holds = names.map((name) => momentsOf(clusters[name])[moment]());
    const worker = await scene.workerProcess();
    for (const name of names) runs[name] ??= await scene.startMaintaining([old[name]], { clusters: [name] });
    await Promise.all(holds.map(({ reached }) => reached));
    await worker.kill('SIGKILL');
    for (const hold of holds) hold.drop();
    await Promise.all(names.map((name) => failPending(temporal.client, nodeWorkflowId(scene.name, name, old[name]))));
  }
  await scene.worker();

  for (const [name, cluster] of Object.entries(clusters)) {
    const { record, message } = nodeIn(await scene.result(runs[name]), old[name]) ?? {};
    expect(record?.outcome, `${name}: ${message}`).toBe('done');
    await expectOnly(cluster, record?.replacedBy ?? '');
  }
  const toAws = ['SetDesiredCapacity', 'TerminateInstanceInAutoScalingGroup'].map(
    (action) => aws.callsTo(action).length,
  );
  expect([toAws, workers.desired, traffic.failures]).toEqual([[1, 1], 1, []]);
  const toAzure = azure.callsTo(/^(?!GET)\w+ \/subscriptions/).map(({ host }) => host);
  expect(toAzure).toEqual(Array(6).fill('management.usgovcloudapi.net'));
  expect(pools.map(({ pool, traffic }) => [pool.size, traffic.failures])).toEqual(Array(3).fill([1, []]));
  expect(programs.calls()).toEqual(['add a', 'remove a']);
});
