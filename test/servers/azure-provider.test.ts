import { expect, it, onTestFinished } from 'vitest';
import { azureProvider } from '../../src/activities/azure/index.js';
import { bootIdOf, EXCLUDE_LABEL } from '../../src/core/kubernetes/nodes.js';
import type { Node } from '../../src/core/kubernetes/objects.js';
import { startAzure } from '../../src/sandbox/azure/index.js';
import { startTraffic } from '../../src/sandbox/traffic.js';
import { createDeployment } from '../../src/sandbox/workloads.js';
import { call } from '../support/azure.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';

const cluster = useCluster();

const NODES = '/api/v1/nodes';

it('an AKS node gets a stand-in, leaves its balancer by the label, restarts and rejoins, with no request lost', async () => {
  const azure = await startAzure();
  onTestFinished(() => azure.close());
  const cloud = 'AzureUSGovernment';
  const pool = await azure.addPool(cluster, { nodes: 1, cloud, app: 'default/web', timing: { drainTime: 300 } });
  const { machines, balancers, supply } = azureProvider({ type: 'azure', cloud }, azure.env);
  const balancer = pool.loadBalancer?.balancer;
  const [node] = await cluster.api.list<Node>(NODES);
  if (!balancers || !supply || !balancer || !node) throw new Error('The scene is incomplete');
  const path = `${NODES}/${node.metadata.name}`;
  const exclude = (value: string | null) =>
    cluster.api.patch(path, { metadata: { labels: { [EXCLUDE_LABEL]: value } } });
  const targets = await balancers.find(node, call);
  const isIn = async (state: string) => (await balancers.states(node, targets, call))[0] === state;
  expect(targets).toMatchObject([{ lastHealthy: true }]);

  const prepared = await supply.prepare(node, call);
  await supply.add(node, prepared, call);
  const added = await eventually(async () => supply.identify(node, prepared, await cluster.api.list(NODES), call));
  await createDeployment(cluster, 'web', { spec: { nodeName: added.metadata.name } });
  await eventually(() => balancer.members().filter(({ state }) => state === 'healthy').length === 2);
  const traffic = startTraffic(balancer.url);
  onTestFinished(() => void traffic.stop());

  await exclude('true');
  await eventually(() => isIn('absent'));
  await eventually(() => balancer.members().length === 1);
  await machines.reboot(node, call);
  await eventually(async () => bootIdOf(await cluster.api.get(path)) !== bootIdOf(node));
  await exclude(null);
  await eventually(() => isIn('healthy'));

  expect((await traffic.stop()).sent).toBeGreaterThan(0);
  expect(traffic.failures).toEqual([]);
  await supply.remove({ name: added.metadata.name, providerId: added.spec.providerID }, prepared, call);
  await eventually(async () => (await cluster.api.list(NODES)).length === 1);
  expect(pool.machines.map(({ name, reboots }) => [name, reboots.length])).toEqual([[node.metadata.name, 1]]);
});
