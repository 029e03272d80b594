import { expect, it, onTestFinished } from 'vitest';
import { startAzure } from '../../sandbox/azure/index.js';
import { startTraffic } from '../../sandbox/traffic.js';
import { createSystemPods, nodeNames, pdbWrites, readyPods, watchReadyPods } from '../support/blocked.js';
import { useClusters } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { changesMade, rebootCounts } from '../support/records.js';
import { createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const [cluster, second] = useClusters(2);
const temporal = useTemporal();

const cloud = 'AzureUSGovernment';

async function useAzure() {
  const azure = await startAzure({ pageSize: 1 });
  onTestFinished(() => azure.close());
  return azure;
}

it('restarts each kind of machine once, in two clouds from one worker, through a 429, a 500 and a killed worker', async () => {
  const azure = await useAzure();
  const machine = { behaviour: { neverReturns: true } };
  await Promise.all([
    azure.addPool(cluster, { nodes: 1, name: 'uniform', kind: 'uniform', cloud, machine }),
    azure.addPool(cluster, { nodes: 1, name: 'flexible', kind: 'flexible', cloud, machine }),
    azure.addPool(second, { nodes: 1, name: 'single', kind: 'single', cloud: 'china', machine }),
  ]);
  const [flexible = '', uniform = ''] = await nodeNames(cluster);
  const [single = ''] = await nodeNames(second);
  const machines = [cluster, second].flatMap((each) => each.machines.list());
  const clusters = {
    gov: { provider: { type: 'azure', cloud } },
    china: { provider: { type: 'azure', cloud: 'china' } },
  };
  const file = { clusters, policy: { maxUnavailable: 3 } };
  const scene = createScene({ temporal, clusters: { gov: cluster, china: second }, file, env: azure.env });
  azure.inject({ on: /uniform.*restart$/i, status: 429, retryAfter: 1 });
  azure.inject({ on: /flexible.*restart$/i, status: 500, acts: true });

  const worker = await scene.workerProcess();
  const runs = [
    await scene.startMaintaining([uniform, flexible], { clusters: ['gov'] }),
    await scene.startMaintaining([single], { clusters: ['china'] }),
  ];
  await eventually(() => machines.every(({ up }) => !up));
  await worker.kill('SIGKILL');
  await scene.worker();
  for (const stopped of machines) stopped.powerOn();

  const states = (await Promise.all(runs.map(scene.result))).map(statesOf);
  expect(states).toEqual([{ [uniform]: 'done', [flexible]: 'done' }, { [single]: 'done' }]);
  expect({ ...rebootCounts(cluster), ...rebootCounts(second) }).toEqual({ [uniform]: 1, [flexible]: 1, [single]: 1 });
  expect(
    azure
      .callsTo(/restart$/)
      .map(({ host, status }) => `${host} ${status}`)
      .sort(),
  ).toEqual([
    'management.chinacloudapi.cn 202',
    ...[202, 429, 500].map((status) => `management.usgovcloudapi.net ${status}`),
  ]);
  expect(azure.calls.filter(({ host, status }) => status === 401 || host.endsWith('.com'))).toEqual([]);
});

it('gets an AKS pool of one node past its DNS budget and its balancer, with each remedy', async () => {
  const azure = await useAzure();
  const timing = { drainTime: 300, checkInterval: 100, registrationDelay: 0 };
  const pool = await azure.addPool(cluster, { nodes: 1, cloud, app: 'kube-system/coredns', timing });
  await createSystemPods(cluster);
  const [node = ''] = await nodeNames(cluster);
  const balancer = pool.loadBalancer?.balancer;
  const fileWith = (...remedies: string[]) => ({
    clusters: { dev: { provider: { type: 'azure' } } },
    policy: { drain: { remedies }, loadBalancers: { wait: '500ms' } },
  });
  const env = { ...azure.env, ARM_ENVIRONMENT: 'usgovernment' };
  const scene = createScene({ temporal, clusters: { dev: cluster }, file: fileWith('add-node'), env });

  const embedded = await scene.embedded();
  const [unknown, contradictory] = await Promise.all([
    scene.spawn(['maintain', node, '--yes'], { ...embedded, ARM_ENVIRONMENT: 'usgovernmnet' }).finished,
    scene.spawn(['worker'], { ARM_CLOUD: 'china' }).finished,
  ]);
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('ARM_ENVIRONMENT') });
  expect(contradictory).toMatchObject({ code: 2, stderr: expect.stringMatching(/ARM_CLOUD.*ARM_ENVIRONMENT/) });
  expect([azure.calls, await changesMade(cluster)]).toEqual([[], []]);

  await scene.worker();
  await eventually(() => balancer?.members()[0]?.state === 'healthy');
  const fewestReady = await watchReadyPods(cluster, 'coredns');
  const traffic = startTraffic(balancer?.url ?? '');
  onTestFinished(() => void traffic.stop());
  expect(nodeIn(await scene.maintain(node), node)?.record).toMatchObject({ outcome: 'done', remedies: ['add-node'] });
  expect((await traffic.stop()).sent).toBeGreaterThan(10);
  expect([traffic.failures, fewestReady()]).toEqual([[], 1]);
  await eventually(() => pool.instances.length === 1);
  expect([pool.size, await nodeNames(cluster)]).toEqual([1, [node]]);

  scene.rewrite(fileWith('accept-downtime'));
  expect(nodeIn(await scene.maintain(node), node)?.record).toMatchObject({ outcome: 'done', balancerWait: 'skipped' });
  expect(rebootCounts(cluster)).toEqual({ [node]: 2 });
  expect(await readyPods(cluster, 'coredns')).toBe(2);
  expect([pool.loadBalancer?.members, await pdbWrites(cluster)]).toEqual([[node], []]);
});
