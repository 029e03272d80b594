import { expect, it } from 'vitest';
import { DAY, timestamp } from '../../core/duration.js';
import { createDeployment, createServiceAccount } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, podsOn, rebootCounts } from '../support/records.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const PLAN = ['plan', '--uptime-over', '30d'];

it('goes by the boot time, and never takes a node whose kubelet is silent for one that is not due', async () => {
  await addNodes(cluster, 'aged', 'fresh', 'silent');
  const scene = createScene({ temporal, clusters: { dev: cluster } });
  cluster.machines.get('aged').bootedAt -= 40 * DAY;
  cluster.machines.get('silent').summary = undefined;
  await scene.worker();

  const rollout = await scene.cli('rollout', '--yes', '--uptime-over', '30d');
  expect(rollout.stdout).toMatch(/^dev: 1 ready, 1 cannot be judged/);
  expect(rollout.stdout).toMatch(/dev {2}silent {2}skipped {2}It cannot be judged. Its uptime is unknown/);
  expect(rollout.code).toBe(3);
  expect(rebootCounts(cluster)).toEqual({ aged: 1, fresh: 0, silent: 0 });

  const again = await scene.cli(...PLAN);
  expect(again.stdout).toMatch(/^dev: 1 cannot be judged\n {2}skipped {2}silent {2}It cannot be judged/);
  expect(again.code).toBe(3);
});

it('without nodes/proxy, takes an old container for proof that a node is due, and an old Ready for none', async () => {
  await addNodes(cluster, 'proven', 'quick-boot', 'just-back');
  const longAgo = timestamp(Date.now() - 40 * DAY);
  const patchStatus = (path: string, status: object) =>
    cluster.api.patch(`${path}/status`, { status }, 'strategic-merge');
  await Promise.all(
    ['proven', 'quick-boot', 'just-back'].map((name) => createDeployment(cluster, name, { prefer: name })),
  );
  for (const name of ['proven', 'quick-boot'])
    await patchStatus(`/api/v1/nodes/${name}`, { conditions: [{ type: 'Ready', lastTransitionTime: longAgo }] });
  for (const name of ['proven', 'just-back']) {
    const [{ metadata, status }] = await podsOn(cluster, name);
    const containerStatuses = [{ ...status.containerStatuses[0], state: { running: { startedAt: longAgo } } }];
    await patchStatus(`/api/v1/namespaces/default/pods/${metadata.name}`, { containerStatuses });
  }
  const token = await createServiceAccount(cluster, 'lister', [
    { apiGroups: ['*'], resources: ['*'], verbs: ['list'] },
  ]);
  const schedules = [{ name: 'nightly', cron: '0 3 * * *', timezone: 'UTC', select: { uptimeOver: '30d' } }];
  const file = { clusters: { dev: { kubeconfig: cluster.kubeconfigFor(token) } }, schedules };
  const scene = createScene({ temporal, clusters: { dev: cluster }, file });

  const { code, stdout } = await scene.cli(...PLAN, '-o', 'json');

  expect(JSON.parse(stdout).clusters[0]).toMatchObject({
    nodes: [{ name: 'proven' }],
    unjudged: [{ nodes: ['just-back', 'quick-boot'], why: expect.stringContaining('nodes/proxy') }],
  });
  expect(code).toBe(3);
  expect((await scene.cli('doctor')).stdout).toMatch(/failed +Rights for uptime .*nodes\/proxy/);
});
