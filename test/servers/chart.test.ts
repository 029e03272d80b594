import { expect, it } from 'vitest';
import type { Pod, Workload } from '../../core/objects/kinds.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { CHART, helm } from '../support/chart.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, podsOn, rebootCounts } from '../support/records.js';
import { createScene, nodeIn } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const workersOn = async (node: string) =>
  (await podsOn(cluster, node)).filter(({ metadata }) => metadata.namespace === 'ops');
const uidsOf = (pods: Pod[]) => pods.map(({ metadata }) => metadata.uid).sort();

it("maintains the workers' own node as their service account: they refuse the only one, and leave for another", async () => {
  await addNodes(cluster, 'a');
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.api.create('/api/v1/namespaces', { metadata: { name: 'ops', labels } });
  await helm(['install', 'slipway', CHART, '--namespace', 'ops', '--kubeconfig', cluster.kubeconfig]);
  const deployment = () => cluster.api.get<Workload>('/apis/apps/v1/namespaces/ops/deployments/slipway');
  await eventually(async () => (await deployment()).status?.readyReplicas === 2);
  await createDeployment(cluster, 'web');

  const tokens = '/api/v1/namespaces/ops/serviceaccounts/slipway/token';
  const { status } = await cluster.api.create<{ status: { token: string } }>(tokens, { spec: {} });
  const prod = { kubeconfig: cluster.kubeconfigFor(status.token) };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file: { clusters: { prod } } });
  await scene.worker();
  const workers = await workersOn('a');

  expect(nodeIn(await scene.maintain('a'), 'a')?.record?.reasons).toMatchObject([{ code: 'undo-needs-pod' }]);
  expect(uidsOf(await workersOn('a'))).toEqual(uidsOf(workers));
  // Admission adds a limit of five minutes to a pod that does not tolerate these itself.
  expect(workers[0]?.spec.tolerations).toEqual([
    { key: 'node.kubernetes.io/not-ready', operator: 'Exists', effect: 'NoExecute' },
    { key: 'node.kubernetes.io/unreachable', operator: 'Exists', effect: 'NoExecute' },
  ]);

  await addNodes(cluster, 'b');
  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({ state: 'done' });
  expect(await workersOn('a')).toEqual([]);
  expect(await workersOn('b')).toHaveLength(2);
  expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0 });

  const own = (await cluster.audit()).filter(({ user }) => user === 'system:serviceaccount:ops:slipway');
  expect(own.filter(({ code }) => code === 403)).toEqual([]);
  expect(new Set(own.map(({ resource }) => resource))).toEqual(new Set(['nodes', 'pods', 'configmaps', 'events']));
});
