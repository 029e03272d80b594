// What real kubelets have been seen to do around a reboot, played by simulated ones.
import { expect, it } from 'vitest';
import type { Node } from '../../core/objects/kinds.js';
import { createDaemonSet, POD_BEHAVIOUR } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes } from '../support/records.js';
import { createScene, nodeIn } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

async function sceneOf(behaviour: object, policy: object = {}) {
  const scene = createScene({ temporal, clusters: { dev: cluster }, file: { policy } });
  await Promise.all([addNodes(cluster, 'a'), scene.worker()]);
  Object.assign(cluster.machines.get('a').behaviour, behaviour);
  return scene;
}

it('keeps a node cordoned while it reports its new boot ID but is not yet Ready', async () => {
  const scene = await sceneOf({ readyLingers: 60_000, readyDelay: 1500 });

  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({ state: 'done' });

  const { bootId } = cluster.machines.get('a');
  const story = (await cluster.audit()).flatMap(({ resource, user, body }) => {
    const { spec, status } = (body ?? {}) as Partial<Node>;
    if (resource !== 'nodes') return [];
    if (user === cluster.user) return spec && 'unschedulable' in spec ? `cordoned: ${Boolean(spec.unschedulable)}` : [];
    return status?.nodeInfo?.bootID === bootId ? `ready: ${status.conditions?.[0].status}` : [];
  });
  expect([...new Set(story.slice(story.indexOf('cordoned: true')))]).toEqual([
    'cordoned: true',
    'ready: False',
    'ready: True',
    'cordoned: false',
  ]);
});

it('does not believe a pod that still reads Ready from before the reboot, however long it does', async () => {
  const scene = await sceneOf({ readyLingers: 60_000, podStatusLingers: 60_000 }, { reboot: { timeout: '3s' } });
  await createDaemonSet(cluster, 'cni');

  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({
    state: 'quarantined',
    reboot: 'confirmed',
    message: expect.stringContaining('default/cni'),
  });
  const { status } = await cluster.api.get<{ status: object }>('/apis/apps/v1/namespaces/default/daemonsets/cni');
  expect(status).toMatchObject({ numberReady: 1 });
});

it('says so when it returns a node whose DaemonSet pod was down before, and still is', async () => {
  const scene = await sceneOf({});
  await createDaemonSet(cluster, 'logs', { annotations: { [POD_BEHAVIOUR.unready]: 'true' }, wait: false });
  await eventually(
    async () => (await cluster.api.list('/api/v1/pods', { fieldSelector: 'status.phase=Running' })).length,
  );

  const { code, stdout } = await scene.cli('maintain', 'a', '--yes');

  expect(code).toBe(0);
  expect(stdout).toMatch(/default\/logs is not ready on a/);
});
