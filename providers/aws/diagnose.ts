// What `slipway doctor` can learn from AWS without changing anything.
import { messageOf } from '../../core/errors.js';
import type { Node } from '../../core/objects/kinds.js';
import { count, listSome } from '../../core/text.js';
import type { Finding } from '../provider.js';
import type { Account } from './api/account.js';
import type { AwsApi } from './api/api.js';
import { AccessError, ignoring } from './api/errors.js';
import { describeInstances } from './instances.js';
import { instanceIdIn, instanceIdOf } from './placement.js';
import { describeGroup, groupNameOf } from './scaling-groups.js';
import { queueApi } from './terminations.js';

const GRANT = 'Grant the rights listed in docs/aws.md.';
const RETRY = 'Mend the cause that the message gives, and run slipway doctor again.';

const NO_DRY_RUN: Finding = {
  check: 'AWS rights to make changes',
  status: 'warning',
  message: 'Only EC2 has dry runs, so the rights to change balancers, Auto Scaling groups and queues were not tried.',
  fix: "Compare the worker's IAM policy with docs/aws.md.",
};

export async function diagnose(account: Account, nodes: Node[], signal: AbortSignal): Promise<Finding[]> {
  const instances = nodes.filter((node) => instanceIdIn(node.spec.providerID));
  const apis = [...new Set(instances.map((node) => account.near(node)))];
  const home = apis[0] ?? account.in(account.settings.region);
  const credentials = await attempt('AWS credentials', signal, async () => {
    const { Arn } = await home.read('sts', 'getCallerIdentity', {}, signal);
    return `Signed in as ${Arn}.`;
  });
  if (credentials.status === 'failed') {
    return [{ ...credentials, fix: 'Give the worker credentials for this account, and check provider.roleArn.' }];
  }
  const regional = await Promise.all(
    apis.map((api) =>
      checkRegion(
        api,
        instances.filter((node) => account.near(node) === api),
        signal,
      ),
    ),
  );
  return [credentials, ...regional.flat(), ...(await checkQueue(account, signal)), NO_DRY_RUN];
}

async function checkRegion(api: AwsApi, nodes: Node[], signal: AbortSignal): Promise<Finding[]> {
  const [sample = ''] = nodes.map(instanceIdOf);
  const checks = {
    'EC2 instances': () => checkInstances(api, nodes, signal),
    'EC2 reboots': () => checkReboot(api, sample, signal),
    'Target groups': () => checkTargetGroups(api, signal),
    'Classic load balancers': () => checkClassic(api, signal),
    'Auto Scaling': () => checkAutoScaling(api, sample, signal),
  };
  const where = api.region ? ` in ${api.region}` : '';
  return Promise.all(Object.entries(checks).map(([check, run]) => attempt(check + where, signal, run)));
}

async function checkInstances(api: AwsApi, nodes: Node[], signal: AbortSignal): Promise<string> {
  const known = new Set((await describeInstances(api, nodes.map(instanceIdOf), signal)).map((it) => it.InstanceId));
  const missing = nodes.filter((node) => !known.has(instanceIdOf(node))).map(({ metadata }) => metadata.name);
  if (missing.length === 0) return `Found ${count(nodes.length, 'instance')}, one for each node.`;
  throw new Error(
    `AWS knows no instance for ${listSome(missing)}. Check the account, provider.roleArn and provider.region.`,
  );
}

async function checkReboot(api: AwsApi, instanceId: string, signal: AbortSignal): Promise<string> {
  await api
    .read('ec2', 'rebootInstances', { InstanceIds: [instanceId], DryRun: true }, signal)
    .catch(ignoring('DryRunOperation'));
  return `A dry run for ${instanceId} passed.`;
}

async function checkTargetGroups(api: AwsApi, signal: AbortSignal): Promise<string> {
  const [group] = (await api.read('elbv2', 'describeTargetGroups', { PageSize: 1 }, signal)).TargetGroups ?? [];
  if (!group) return 'There are none.';
  const request = { TargetGroupArn: group.TargetGroupArn };
  await api.read('elbv2', 'describeTargetHealth', request, signal);
  await api.read('elbv2', 'describeTargetGroupAttributes', request, signal);
  return `The health and attributes of ${group.TargetGroupName} can be read.`;
}

async function checkClassic(api: AwsApi, signal: AbortSignal): Promise<string> {
  const [balancer] =
    (await api.read('elb', 'describeLoadBalancers', { PageSize: 1 }, signal)).LoadBalancerDescriptions ?? [];
  if (!balancer) return 'There are none.';
  const request = { LoadBalancerName: balancer.LoadBalancerName };
  await api.read('elb', 'describeInstanceHealth', request, signal);
  await api.read('elb', 'describeLoadBalancerAttributes', request, signal);
  return `The health and attributes of ${balancer.LoadBalancerName} can be read.`;
}

async function checkAutoScaling(api: AwsApi, instanceId: string, signal: AbortSignal): Promise<string> {
  const name = await groupNameOf(api, instanceId, signal);
  if (!name) return `${instanceId} is in no group.`;
  await describeGroup(api, name, signal);
  return `Group ${name} can be read.`;
}

async function checkQueue(account: Account, signal: AbortSignal): Promise<Finding[]> {
  const url = account.settings.terminationQueue;
  if (!url) return [];
  // Receiving would hide a real notice from the worker.
  const finding = await attempt('Termination queue', signal, async () => {
    const request = { QueueUrl: url, AttributeNames: ['ApproximateNumberOfMessages' as const] };
    const { Attributes } = await queueApi(account, url).read('sqs', 'getQueueAttributes', request, signal);
    return `It holds ${count(Number(Attributes?.ApproximateNumberOfMessages ?? 0), 'message')}.`;
  });
  return [finding];
}

async function attempt(check: string, signal: AbortSignal, run: () => Promise<string>): Promise<Finding> {
  try {
    return { check, status: 'ok', message: await run() };
  } catch (error) {
    signal.throwIfAborted();
    return { check, status: 'failed', message: messageOf(error), fix: error instanceof AccessError ? GRANT : RETRY };
  }
}
