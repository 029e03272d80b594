import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../core/duration.js';
import { PermanentError } from '../../../core/errors.js';
import type { TerminationHook } from '../../../core/termination.js';
import { Account } from '../../../providers/aws/api/account.js';
import { readNotices } from '../../../providers/aws/notices.js';
import { queueApi, terminationQueue } from '../../../providers/aws/terminations.js';
import type { LifecycleHook } from '../../../sandbox/aws/scaling-group.js';
import { awsAccount, polling, QUICK } from '../../support/aws.js';

const ID = 'i-0123456789abcdef0';
const TIME = '2027-01-05T10:00:00Z';
const ACTION = {
  LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
  AutoScalingGroupName: 'workers',
  LifecycleHookName: 'drain',
  EC2InstanceId: ID,
  LifecycleActionToken: 'TOKEN',
};
const SPOT = {
  source: 'aws.ec2',
  'detail-type': 'EC2 Spot Instance Interruption Warning',
  time: TIME,
  detail: { 'instance-id': ID },
};
const RETIREMENT = {
  service: 'EC2',
  eventTypeCategory: 'scheduledChange',
  eventTypeCode: 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED',
  startTime: 'Sat, 16 Jan 2027 15:10:09 GMT',
  affectedEntities: [{ entityValue: ID }, { entityValue: 'vol-0123456789abcdef0' }, { entityValue: 'i-0aaaaaaa' }],
};

const noticesIn = (message: unknown) => readNotices(JSON.stringify(message)).map(({ notice }) => notice);
const viaSns = (message: object) => ({ Type: 'Notification', Message: JSON.stringify(message) });

async function watched(hook: Partial<LifecycleHook> = {}) {
  const { aws, a, b } = await awsAccount();
  const queue = aws.addQueue();
  const group = aws.addScalingGroup({
    name: 'workers',
    instances: [a, b],
    hook: { name: 'drain', queue, heartbeatTimeout: MINUTE, ...hook },
  });
  const terminations = terminationQueue({ type: 'aws', terminationQueue: queue.url }, aws.env, QUICK);
  const receive = () => terminations.receive(new AbortController().signal);
  return { aws, a, queue, group, terminations, receive, story: () => group.events.map(({ what }) => what) };
}

describe('a message in the termination queue', () => {
  it('gives the same lifecycle notice by every route, without the token', () => {
    const direct = { ...ACTION, Time: '2027-01-05T10:00:00.123Z' };
    const bridged = {
      source: 'aws.autoscaling',
      'detail-type': 'EC2 Instance-terminate Lifecycle Action',
      time: TIME,
      detail: ACTION,
    };
    const notices = noticesIn(direct);
    expect(notices).toMatchObject([{ kind: 'lifecycle', instanceId: ID, hook: { group: 'workers', name: 'drain' } }]);
    expect(JSON.stringify(notices)).not.toMatch('TOKEN');
    expect(noticesIn({ ...direct, LifecycleActionToken: 'LATER' })[0]?.id).not.toBe(notices[0]?.id);
    for (const copy of [bridged, viaSns(direct), viaSns(bridged)]) expect(noticesIn(copy)).toEqual(notices);
  });

  it('counts the two minutes of a Spot warning from when it was given', () => {
    expect(noticesIn(SPOT)).toMatchObject([{ kind: 'spot', instanceId: ID, deadline: '2027-01-05T10:02:00.000Z' }]);
  });

  it('sets no deadline for a rebalance recommendation', () => {
    const [notice] = noticesIn({ ...SPOT, 'detail-type': 'EC2 Instance Rebalance Recommendation' });
    expect([notice?.kind, notice?.deadline]).toEqual(['rebalance', undefined]);
  });

  it.each([
    ['a test message', { Event: 'autoscaling:TEST_NOTIFICATION', AutoScalingGroupName: 'workers', Time: TIME }],
    ['a launch', { ...ACTION, Time: TIME, LifecycleTransition: 'autoscaling:EC2_INSTANCE_LAUNCHING' }],
    ['another source', { ...SPOT, source: 'my.app' }],
    ['a bad instance ID', { ...SPOT, detail: { 'instance-id': '../i-0' } }],
    ['a bad time', { ...SPOT, time: 'soon' }],
    ['the last time that there is', { ...SPOT, time: '+275760-09-13T00:00:00Z' }],
    ['junk inside SNS', { Type: 'Notification', Message: '{' }],
  ])('is no notice when it is %s', (_, message) => {
    expect(noticesIn(message)).toEqual([]);
  });

  it('is no notice, and no error, when it is arbitrary text or JSON', () => {
    const bodies = fc.oneof(
      fc.string(),
      fc.json(),
      fc.jsonValue().map((detail) => JSON.stringify({ ...SPOT, detail })),
    );
    fc.assert(
      fc.property(bodies, (body) => void expect(readNotices(body)).toEqual([])),
      { seed: 1 },
    );
  });
});

describe('the termination queue', () => {
  it.each(['direct', 'eventbridge', 'sns'] as const)(
    'holds an instance until its %s hook is completed',
    async (route) => {
      const { a, queue, group, terminations, receive, story } = await watched({ route });
      const waiting = receive();
      group.scaleIn(a);
      const [delivery] = await waiting;
      const hook = delivery?.notice?.hook as TerminationHook;
      expect(hook).toEqual({ group: 'workers', name: 'drain', instanceId: a.id, heartbeatEvery: 20_000 });
      const allowed = Date.parse(delivery?.notice?.deadline ?? '') - (group.events[0]?.at ?? 0);
      expect(Math.round(allowed / MINUTE)).toBe(100);

      await delivery?.acknowledge();
      expect(queue.bodies).toEqual([]);
      expect(await terminations.heartbeat(hook)).toBe('waiting');
      expect(a.machine.up).toBe(true);
      await terminations.complete(hook);
      await terminations.complete(hook);
      expect(await terminations.heartbeat(hook)).toBe('over');
      await polling(story).toEqual(['waiting', 'heartbeat', 'completed', 'terminated']);
      expect(a.machine.up).toBe(false);
    },
  );

  it('takes a hook that has timed out as over, but not one that it may not touch', async () => {
    const { aws, a, group, terminations, story } = await watched({ heartbeatTimeout: 0 });
    const hook = { group: 'workers', name: 'drain', instanceId: a.id, heartbeatEvery: 1 };
    group.scaleIn(a);
    await polling(story).toEqual(['waiting', 'timed-out', 'terminated']);
    expect(await terminations.heartbeat(hook)).toBe('over');
    aws.faults.deny('*');
    await expect(terminations.heartbeat(hook)).rejects.toThrow(PermanentError);
    await expect(terminations.complete(hook)).rejects.toThrow(PermanentError);
  });

  it('delivers a notice whose hook cannot be read, with a heartbeat that suits any hook', async () => {
    const { aws, a, group, receive } = await watched();
    aws.faults.deny('DescribeLifecycleHooks');
    group.scaleIn(a);
    const [delivery] = await receive();
    expect(delivery?.notice).toMatchObject({ instanceId: a.id, hook: { heartbeatEvery: 10_000 } });
    expect(delivery?.notice?.deadline).toBeUndefined();
  });

  it('delivers a Spot warning again, as the same notice, until it is acknowledged', async () => {
    const { aws, a, queue, receive } = await watched();
    aws.interrupt(a, queue);
    queue.send('junk');
    const [spot, junk] = await receive();
    expect([spot?.notice?.kind, junk?.notice]).toEqual(['spot', undefined]);
    await junk?.acknowledge();
    queue.redeliver();
    expect((await receive()).map(({ notice }) => notice)).toEqual([spot?.notice]);
  });

  it('keeps an event about several instances until each has been acknowledged', async () => {
    const { queue, receive } = await watched();
    queue.sendEvent('aws.health', 'AWS Health Event', RETIREMENT);
    const deliveries = await receive();
    expect(deliveries.map(({ notice }) => notice)).toMatchObject([
      { kind: 'scheduled', instanceId: ID, deadline: '2027-01-16T15:10:09.000Z' },
      { kind: 'scheduled', instanceId: 'i-0aaaaaaa' },
    ]);
    await deliveries[0]?.acknowledge();
    await deliveries[0]?.acknowledge();
    expect(queue.bodies).toHaveLength(1);
    await deliveries[1]?.acknowledge();
    expect(queue.bodies).toEqual([]);
  });

  it('ends a long poll when it is cancelled', async () => {
    const { aws, terminations } = await watched();
    const worker = new AbortController();
    const waiting = terminations.receive(worker.signal);
    await polling(() => aws.callsTo('ReceiveMessage')).toHaveLength(1);
    worker.abort(new Error('shutting down'));
    await expect(waiting).rejects.toThrow('shutting down');
  });

  it('names a queue that does not exist', async () => {
    const { aws, queue } = await watched();
    const missing = terminationQueue({ type: 'aws', terminationQueue: `${queue.url}-typo` }, aws.env);
    await expect(missing.receive(new AbortController().signal)).rejects.toThrow('Check provider.terminationQueue');
  });

  it.each([
    ['https://sqs.us-gov-west-1.amazonaws.com/111122223333/nodes', 'us-gov-west-1'],
    ['https://sqs-fips.us-east-2.amazonaws.com/111122223333/nodes', 'us-east-2'],
    ['https://cn-north-1.queue.amazonaws.com.cn/111122223333/nodes', 'cn-north-1'],
    ['https://queue.example.com/111122223333/all-nodes-1.fifo', 'eu-west-1'],
  ])('at %s is in %s', (url, region) => {
    expect(queueApi(new Account({ type: 'aws', region: 'eu-west-1' }, {}), url).region).toBe(region);
  });
});
