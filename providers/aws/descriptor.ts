import * as z from 'zod';
import { matching, url } from '../../core/fleet/schema/values.js';
import type { Descriptor } from '../descriptor.js';

const settings = z.strictObject({
  type: z.literal('aws').describe('EC2 instances behind Elastic Load Balancing.'),
  region: matching(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'an AWS region, such as eu-west-1')
    .optional()
    .describe('The region of the instances.'),
  roleArn: matching(/^arn:aws[a-z-]*:iam::\d{12}:role\/\S+$/, 'a role, such as arn:aws:iam::111122223333:role/slipway')
    .optional()
    .describe('A role to assume for this cluster.'),
  terminationQueue: url.optional().describe('The URL of an SQS queue that receives termination notices.'),
  lifecycleHook: matching(/^[\w/-]{1,255}$/, 'the name of a lifecycle hook, such as drain')
    .optional()
    .describe("The lifecycle hook that Slipway completes, where a group has other parties' too."),
});

export type AwsSettings = z.output<typeof settings>;

export const aws: Descriptor<AwsSettings> = {
  settings,
  providerId: /^(aws:|i-[0-9a-f]+$)/,
  isVirtual: ({ metadata, spec }) =>
    metadata.labels?.['eks.amazonaws.com/compute-type'] === 'fargate' ||
    /^aws:.*\/fargate-/.test(spec.providerID ?? ''),
  contextName: /^arn:.*:cluster\/(.+)$|@([^.@]+)\.[^.]+\.eksctl\.io$/,
  nodeImageLabel: 'eks.amazonaws.com/nodegroup-image',
  rivals: { 'AWS Node Termination Handler': /\bnode-termination-handler\b/ },
  managed: {
    poolLabel: 'eks.amazonaws.com/nodegroup',
    open: async (given, env) => (await import('./eks/index.js')).managedByEks(given, env),
  },
  load: async (given, { env }) => (await import('./index.js')).awsProvider(given, env),
  terminations(given) {
    const open = async (env: NodeJS.ProcessEnv) => (await import('./terminations.js')).terminationQueue(given, env);
    return given.terminationQueue ? { queue: given.terminationQueue, open } : undefined;
  },
};
