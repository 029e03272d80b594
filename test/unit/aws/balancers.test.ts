import { describe, expect, it, vi } from 'vitest';
import { PermanentError } from '../../../core/errors.js';
import { EXCLUDE_LABEL } from '../../../core/objects/nodes.js';
import { groupTargetState } from '../../../providers/aws/balancers/target-groups.js';
import { allHealthy, awsAccount, nodeOf, nodeWith, polling, SERVICE } from '../../support/aws.js';

/** Instances a and b, in a target group on two ports and in a Classic load balancer. */
async function balanced() {
  const account = await awsAccount({ pageSize: 1 });
  const { aws, a, b, call, provider } = account;
  const common = { service: SERVICE, instances: [a, b], healthCheckPort: 10256 };
  await aws.addTargetGroup({ name: 'empty', service: SERVICE });
  await aws.addClassic({ name: 'empty', service: SERVICE });
  const group = await aws.addTargetGroup({ name: 'web', ports: [30080, 30443], ...common });
  const classic = await aws.addClassic({ name: 'legacy', ...common });
  await allHealthy(group, classic);
  const node = nodeOf(a);
  const { balancers } = provider;
  const targets = await balancers.find(node, call);
  const finishDrains = () => {
    for (const { balancer } of [group, classic]) balancer.finishDrains();
  };
  return {
    ...account,
    finishDrains,
    group,
    classic,
    node,
    balancers,
    targets,
    states: () => balancers.states(node, targets, call),
  };
}

const thrice = (state: string) => [state, state, state];

describe('AWS balancers', () => {
  it('drain an instance from every port and every kind of balancer, and take it back', async () => {
    const { group, classic, node, call, balancers, targets, states, finishDrains } = await balanced();
    const common = { healthCheckPort: 10256, drainTime: 60_000, healthy: true, lastHealthy: false };
    expect(targets).toEqual([
      { balancer: 'web', id: group.id, port: 30080, ...common },
      { balancer: 'web', id: group.id, port: 30443, ...common },
      { balancer: 'legacy', id: 'classic/legacy', ...common },
    ]);

    await balancers.deregister(node, targets, call);
    expect(await states()).toEqual(thrice('draining'));
    finishDrains();
    expect(await states()).toEqual(thrice('absent'));
    expect([...group.members(), ...classic.members()].map(({ name }) => name)).toEqual(thrice('b'));

    await balancers.deregister(node, targets, call);
    await balancers.register(node, targets, call);
    await polling(states).toEqual(thrice('healthy'));
  });

  it('take back an instance that is still draining', async () => {
    const { node, call, balancers, targets, states } = await balanced();
    await balancers.deregister(node, targets, call);
    await balancers.register(node, targets, call);
    await polling(states).toEqual(thrice('healthy'));
  });

  it('wait for a target that somebody else is draining, and do not put it back', async () => {
    const { group, node, call, balancers } = await balanced();
    group.deregister('a', 30443);
    const targets = await balancers.find(node, call);
    expect(await balancers.states(node, targets, call)).toEqual(['healthy', 'draining', 'healthy']);
    await balancers.deregister(node, targets, call);
    await balancers.register(node, targets, call);
    group.balancer.finishDrains();
    await polling(() => balancers.states(node, targets, call)).toEqual(['healthy', 'absent', 'healthy']);
  });

  it('see at once that a node has become the last healthy one, whatever its number of ports', async () => {
    const { group, classic, node, call, balancers } = await balanced();
    group.deregister('b');
    expect((await balancers.find(node, call)).map(({ lastHealthy }) => lastHealthy)).toEqual([true, true, false]);
    classic.deregister('b');
    expect((await balancers.find(node, call)).map(({ lastHealthy }) => lastHealthy)).toEqual([true, true, true]);
  });

  it('report a target that a controller has put back, until the exclude label stops it', async () => {
    const { aws, a, group, node, call, balancers, targets, states } = await balanced();
    let seen = node;
    const listNodes = vi.fn(async () => [seen]);
    const passes = (more: number) => {
      const wanted = listNodes.mock.calls.length + more;
      return polling(() => listNodes.mock.calls.length).toBeGreaterThanOrEqual(wanted);
    };
    aws.keepRegistered(group, listNodes);
    await balancers.deregister(node, targets, call);
    await polling(states).toEqual(['healthy', 'healthy', 'draining']);
    seen = nodeOf(a, { [EXCLUDE_LABEL]: 'true' });
    await balancers.deregister(node, targets, call);
    await passes(2);
    expect(await states()).toEqual(thrice('draining'));
  });

  it('report a target that never rejoins as unhealthy', async () => {
    const { group, node, call, balancers, targets, states } = await balanced();
    group.neverRejoin.add('a');
    await balancers.deregister(node, targets, call);
    await balancers.register(node, targets, call);
    await polling(() => group.stateOf('a')).toBe('unhealthy');
    await polling(states).toEqual(['unhealthy', 'unhealthy', 'healthy']);
  });

  it('report a balancer that has been deleted, and put nothing back into it', async () => {
    const { aws, group, classic, node, call, balancers, targets, states } = await balanced();
    await Promise.all([aws.deletePool(group), aws.deletePool(classic)]);
    await balancers.deregister(node, targets, call);
    await balancers.register(node, targets, call);
    expect(await states()).toEqual(thrice('deleted'));
  });

  it('put the node back wherever they can when one balancer refuses', async () => {
    const { aws, classic, node, call, balancers, targets } = await balanced();
    await balancers.deregister(node, targets, call);
    aws.faults.deny('RegisterTargets');
    await expect(balancers.register(node, targets, call)).rejects.toThrow('elasticloadbalancing:RegisterTargets');
    await polling(() => classic.stateOf('a')).toBe('healthy');
  });

  it.each(['DescribeTargetHealth', 'DescribeInstanceHealth'])(
    'never take a failing %s for "drained"',
    async (action) => {
      const { aws, states } = await balanced();
      aws.faults.fail(action, { times: 2 });
      expect(await states()).toEqual(thrice('healthy'));
      aws.faults.fail(action, { status: 200 });
      await expect(states()).rejects.toThrow('Check the network path');
      aws.faults.fail(action, { times: Infinity });
      await expect(states()).rejects.toThrow(`${action} in eu-west-1 failed`);
    },
  );

  it('see a deregistration through when its caller is cancelled, so that it cannot land after the undo', async () => {
    const { aws, group, node, call, balancers, targets } = await balanced();
    const held = aws.faults.hold('DeregisterTargets');
    const caller = new AbortController();
    const deregistration = balancers.deregister(node, targets.slice(0, 1), { ...call, signal: caller.signal });
    await held.struck;
    caller.abort();
    held.lift();
    await deregistration;
    expect(group.stateOf('a')).toBe('draining');
  });

  it("refuse to find nothing when the instance is not in the credentials' account", async () => {
    const { call, provider } = await awsAccount();
    const found = provider.balancers.find(nodeWith('aws:///eu-west-1a/i-0123456789abcdef0'), call);
    await expect(found).rejects.toThrow(PermanentError);
    await expect(found).rejects.toThrow('AWS knows no instance i-0123456789abcdef0 in eu-west-1');
  });

  it('describe the health checks in front of the nodes', async () => {
    const { node, call, balancers } = await balanced();
    expect(await balancers.probes([node, nodeWith('kind://other')], call)).toEqual({
      web: 'HTTP:10256/, every 1s, time-out 10s, healthy after 1, unhealthy after 4, expects 200',
      'classic/legacy': 'HTTP:10256/, every 1s, time-out 10s, healthy after 1, unhealthy after 4',
    });
  });

  it.each([
    ['initial', 'Elb.InitialHealthChecking', 'unhealthy'],
    ['unhealthy.draining', 'Target.FailedHealthChecks', 'unhealthy'],
    ['unhealthy.draining', 'Target.DeregistrationInProgress', 'draining'],
    ['unused', 'Target.NotRegistered', 'absent'],
    ['unused', 'Target.NotInUse', 'unchecked'],
    ['unused', 'Target.InvalidState', 'unhealthy'],
    ['unavailable', 'Target.HealthCheckDisabled', 'unchecked'],
    ['unavailable', 'Elb.InternalError', 'unhealthy'],
    [undefined, undefined, 'unhealthy'],
  ] as const)('read %s (%s) as %s', (State, Reason, state) => {
    expect(groupTargetState({ State, Reason })).toBe(state);
  });
});
