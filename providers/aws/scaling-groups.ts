import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import type { AwsApi } from './api/api.js';

export async function groupNameOf(api: AwsApi, instanceId: string, signal: AbortSignal): Promise<string | undefined> {
  const answer = await api.read('autoscaling', 'describeAutoScalingInstances', { InstanceIds: [instanceId] }, signal);
  return answer.AutoScalingInstances?.[0]?.AutoScalingGroupName;
}

export async function describeGroup(
  api: AwsApi,
  name: string,
  signal: AbortSignal,
): Promise<AutoScalingGroup | undefined> {
  const answer = await api.read('autoscaling', 'describeAutoScalingGroups', { AutoScalingGroupNames: [name] }, signal);
  return answer.AutoScalingGroups?.[0];
}
