import type { Instance } from '@aws-sdk/client-ec2';
import type { AwsApi } from './api/api.js';
import { allPages } from './api/paging.js';

const MOST_FILTER_VALUES = 200;

/** Those of the instances that exist. A filter leaves out the others, where a list of IDs would fail for all. */
export async function describeInstances(api: AwsApi, ids: string[], signal: AbortSignal): Promise<Instance[]> {
  const instances: Instance[] = [];
  for (let start = 0; start < ids.length; start += MOST_FILTER_VALUES) {
    const Filters = [{ Name: 'instance-id', Values: ids.slice(start, start + MOST_FILTER_VALUES) }];
    const reservations = await allPages(async (NextToken) => {
      const page = await api.read('ec2', 'describeInstances', { Filters, NextToken }, signal);
      return { items: page.Reservations ?? [], next: page.NextToken };
    });
    instances.push(...reservations.flatMap(({ Instances }) => Instances ?? []));
  }
  return instances;
}
