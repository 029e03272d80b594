import { describe, expect, it } from 'vitest';
import { awsAccount, nodeOf, nodeWith, SERVICE } from '../../support/aws.js';

async function furnished() {
  const { aws, a, b, call, newProvider } = await awsAccount();
  await aws.addTargetGroup({ name: 'web', service: SERVICE, instances: [a] });
  await aws.addClassic({ name: 'legacy', service: SERVICE, instances: [a] });
  aws.addScalingGroup({ name: 'workers', instances: [a, b] });
  const { diagnose } = newProvider({ terminationQueue: aws.addQueue().url });
  const failures = async (nodes = [nodeOf(a), nodeOf(b)]) =>
    (await diagnose(nodes, call)).filter(({ status }) => status === 'failed');
  return { aws, a, failures };
}

describe('the AWS diagnosis', () => {
  it('passes a sound account, and changes nothing in it', async () => {
    const { aws, failures } = await furnished();
    expect(await failures()).toEqual([]);
    const others = aws.calls.filter(({ action }) => !/^(Describe|Get)/.test(action));
    expect(others.map(({ action, outcome }) => [action, outcome])).toEqual([['RebootInstances', 'DryRunOperation']]);
  });

  it.each([
    'sts:GetCallerIdentity',
    'ec2:DescribeInstances',
    'ec2:RebootInstances',
    'elasticloadbalancing:DescribeTargetHealth',
    'elasticloadbalancing:DescribeLoadBalancerAttributes',
    'autoscaling:DescribeAutoScalingGroups',
    'sqs:GetQueueAttributes',
  ])('names a denied %s, with a fix', async (right) => {
    const { aws, failures } = await furnished();
    aws.faults.deny(right.replace(/.*:/, ''));
    expect(await failures()).toMatchObject([{ message: expect.stringContaining(right), fix: expect.any(String) }]);
  });

  it('names the nodes whose instances are not in the account', async () => {
    const { a, failures } = await furnished();
    const found = await failures([nodeOf(a), nodeWith('aws:///eu-west-1a/i-0123456789abcdef0', 'stray')]);
    expect(found).toMatchObject([{ check: 'EC2 instances in eu-west-1', message: expect.stringContaining('stray') }]);
  });
});
