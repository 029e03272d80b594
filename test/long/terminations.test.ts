import { expect, it, onTestFinished, vi } from 'vitest';
import { MINUTE, SECOND, timestamp } from '../../core/duration.js';
import { EXCLUDE_LABEL } from '../../core/objects/nodes.js';
import { nodeWorkflowId } from '../../core/run/names.js';
import type { NodeRecord } from '../../core/run/node.js';
import { type Instance, startAws } from '../../sandbox/aws/index.js';
import { startTraffic } from '../../sandbox/traffic.js';
import { createDaemonSet, createDeployment } from '../../sandbox/workloads.js';
import { allHealthy, SERVICE } from '../support/aws.js';
import { createTightApp, deploymentPath } from '../support/blocked.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { appearance, changesMade, getNode, ledgerOf, patchNode, rebootCounts } from '../support/records.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

async function account({ drainTime = 500, settings = {}, policy = {} } = {}) {
  const aws = await startAws({ timing: { drainTime, checkInterval: 100, registrationDelay: 0 } });
  onTestFinished(() => aws.close());
  const queue = aws.addQueue();
  const { instances, group } = await aws.scene(cluster.machines, { nodes: ['a', 'b', 'c'], service: SERVICE });
  const hook = { name: 'drain', queue, heartbeatTimeout: 3 * SECOND };
  const workers = aws.addScalingGroup({ name: 'workers', instances, hook });
  await createDaemonSet(cluster, 'web');
  const file = { clusters: { prod: { provider: { type: 'aws', terminationQueue: queue.url }, ...settings } }, policy };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file, env: aws.env });
  await Promise.all([scene.worker(), allHealthy(group)]);

  const workflowId = nodeWorkflowId(scene.name, 'prod', 'a');
  const workflow = temporal.client.workflow.getHandle(workflowId);
  const ended = (): Promise<NodeRecord> => workflow.result();
  const taken = () => eventually(() => queue.bodies.length === 0);
  return { aws, queue, group, workers, scene, workflow, ended, taken, a: instances[0] as Instance };
}

function ec2Event(type: string, instanceId: string, at = Date.now()) {
  return { source: 'aws.ec2', 'detail-type': type, time: timestamp(at), detail: { 'instance-id': instanceId } };
}

const spotWarning = (instanceId: string, left: number) =>
  ec2Event('EC2 Spot Instance Interruption Warning', instanceId, Date.now() + left - 2 * MINUTE);

it('holds a lifecycle hook until the balancer has drained and the pods have left, whatever the calendar and the budget say', async () => {
  const inThreeDays = new Date(Date.now() + 3 * 24 * 60 * MINUTE).toUTCString().slice(0, 3).toLowerCase();
  const settings = {
    windows: [{ days: [inThreeDays], start: '01:00', end: '02:00', timezone: 'UTC' }],
    freezes: [{ from: '2020-01-01', through: '2099-01-01', timezone: 'UTC', reason: 'for ever' }],
  };
  const { aws, queue, group, workers, ended, taken, a } = await account({ settings });
  await createTightApp(cluster, 'db', { prefer: 'a' });
  await patchNode(cluster, 'c', { spec: { unschedulable: true } });
  const traffic = startTraffic(group.url);
  onTestFinished(() => void traffic.stop());
  aws.faults.deny('DeregisterTargets', { times: 2 });
  const start = vi.spyOn(temporal.client.workflow, 'signalWithStart').mockRejectedValueOnce(new Error('Unavailable'));
  onTestFinished(() => start.mockRestore());

  const search = aws.faults.hold('DescribeTargetGroups');

  workers.scaleIn(a);
  const [message = ''] = queue.bodies;
  await eventually(() => start.mock.settledResults.length > 0);
  expect(aws.callsTo('DeleteMessage')).toEqual([]);
  queue.redeliver();
  queue.send(message);
  await Promise.all([taken(), search.struck]);
  expect((await getNode(cluster, 'a')).metadata.labels).toHaveProperty([EXCLUDE_LABEL]);
  search.lift();
  const heartbeats = () => workers.events.filter(({ what }) => what === 'heartbeat').length;
  await eventually(async () => heartbeats() > 3 && (await getNode(cluster, 'a')).spec.unschedulable);
  await cluster.api.patch(deploymentPath('db'), { spec: { replicas: 2 } });

  expect(await ended()).toMatchObject({
    outcome: 'gone',
    message: expect.stringMatching(/^Terminated. Drained from .* Evicted 1 pod.$/),
  });
  const story = workers.events.filter(({ what }) => what !== 'heartbeat');
  expect(story.map(({ what }) => what)).toEqual(['waiting', 'completed', 'terminated']);
  const podLeft = (await cluster.audit()).find(({ verb, name }) => verb === 'delete' && name?.startsWith('db-'));
  const drained = group.changesOf('a').find(({ state }) => state === 'absent');
  expect(story[1]?.at).toBeGreaterThan(Math.max(podLeft?.time ?? Infinity, drained?.at ?? Infinity));
  expect((await traffic.stop()).sent).toBeGreaterThan(10);
  expect([traffic.failures, (await ledgerOf(cluster)).places]).toEqual([[], {}]);
});

it('fits a Spot drain to its deadline, reports what remained, and acts on no other message', async () => {
  const { queue, scene, workflow, ended, taken, a } = await account({
    drainTime: MINUTE,
    policy: { reboot: { timeout: '1s' } },
  });
  await Promise.all([
    createTightApp(cluster, 'db', { prefer: 'a' }),
    createDeployment(cluster, 'api', { prefer: 'a' }),
  ]);
  const before = await appearance(cluster, 'a');
  queue.send('junk');
  queue.send({ Event: 'autoscaling:TEST_NOTIFICATION', Service: 'AWS Auto Scaling' });
  queue.send(spotWarning('i-0123456789abcdef0', MINUTE));
  queue.send(ec2Event('EC2 Instance Rebalance Recommendation', a.id));
  await taken();
  expect(scene.logged.filter(({ msg }) => msg.includes('raised risk'))).toHaveLength(1);
  expect(await changesMade(cluster)).toEqual([]);
  await expect(workflow.describe()).rejects.toThrow(/not found/i);

  const deadline = Date.now() + 18 * SECOND;
  const warning = spotWarning(a.id, 18 * SECOND);
  queue.send(warning);
  await taken();
  // The instance is only stopped, so its node stays.
  const record = await ended();
  expect(record).toMatchObject({ outcome: 'held', podsEvicted: [expect.stringContaining('default/api-')] });
  expect(record.message).toMatch(/^Not drained from .* 1 pod remained: default\/db-/);
  const removals = (await changesMade(cluster)).filter(({ resource }) => resource === 'pods');
  expect(removals).toMatchObject([{ subresource: 'eviction' }]);
  expect(removals[0]?.time).toBeLessThan(deadline);

  await scene.slipway.steer.release({ fleet: scene.name, cluster: 'prod', node: 'a' }, BY);
  const { runId } = await workflow.describe();
  queue.send(warning);
  await taken();
  expect((await workflow.describe()).runId).toBe(runId);
  expect(await appearance(cluster, 'a')).toEqual(before);
});

it('takes over a node that is under maintenance, and lets the run go on', async () => {
  const { group, workers, scene, ended, a } = await account({ drainTime: MINUTE });
  const run = await scene.startMaintaining(['a']);
  await scene.until(run, (status) => nodeIn(status, 'a')?.step === 'wait-for-drain');
  workers.scaleIn(a);

  const status = await scene.result(run);
  expect([status.state, statesOf(status)]).toEqual(['done', { a: 'gone' }]);
  expect([group.stateOf('a'), rebootCounts(cluster).a]).toEqual(['draining', 0]);
  group.balancer.finishDrains();
  expect(await ended()).toMatchObject({ mode: 'terminate', outcome: 'gone', balancerWait: 'verified' });
  expect(workers.events.map(({ what }) => what)).toContain('completed');
  expect([[...workers.suspended], (await ledgerOf(cluster)).places]).toEqual([[], {}]);
});
