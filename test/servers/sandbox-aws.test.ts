import { expect, it, onTestFinished } from 'vitest';
import { awsProvider } from '../../src/activities/aws/index.js';
import type { Node } from '../../src/core/kubernetes/objects.js';
import { startAws } from '../../src/sandbox/aws/index.js';
import { startTraffic } from '../../src/sandbox/traffic.js';
import { createDaemonSet } from '../../src/sandbox/workloads.js';
import { allHealthy, memoryNotes, polling, SERVICE, type WholeProvider } from '../support/aws.js';
import { useCluster } from '../support/cluster.js';

const cluster = useCluster();

it('serves a cluster through an Auto Scaling group, and fails requests only when an undrained node reboots', async () => {
  const aws = await startAws({ timing: { drainTime: 500 } });
  onTestFinished(() => aws.close());
  const { instances, group } = await aws.scene(cluster.machines, { nodes: ['a', 'b'], service: SERVICE });
  aws.addScalingGroup({ name: 'workers', instances, pools: [group] });
  await createDaemonSet(cluster, 'web');
  await allHealthy(group);
  const traffic = startTraffic(group.url);
  onTestFinished(async () => void (await traffic.stop()));

  const { machines, balancers, supply } = awsProvider({ type: 'aws' }, aws.env) as WholeProvider;
  const call = { signal: new AbortController().signal, notes: memoryNotes() };
  const nodes = () => cluster.api.list<Node>('/api/v1/nodes');
  const [a, b] = (await nodes()) as [Node, Node];
  const order = await supply.prepare(a, call);
  await supply.add(a, order, call);
  await polling(() => group.stateOf('workers-new-1')).toBe('healthy');
  expect((await supply.identify(a, order, await nodes(), call))?.metadata.name).toBe('workers-new-1');

  for (const { machine } of instances) machine.behaviour.neverReturns = true;
  await machines.protect(a, call);
  const targets = await balancers.find(a, call);
  await balancers.deregister(a, targets, call);
  await polling(() => balancers.states(a, targets, call)).toEqual(['absent']);
  await machines.reboot(a, call);
  await polling(() => cluster.machines.get('a').up).toBe(false);
  const { sent } = traffic.counts;
  await polling(() => traffic.counts.sent).toBeGreaterThan(sent + 6);
  expect(traffic.failures).toEqual([]);

  await machines.reboot(b, call);
  await polling(() => traffic.failures[0]?.cause).toBe('502 b did not answer');
});
