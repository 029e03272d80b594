import { z } from 'zod';
import { azureCloudNamed, chooseAzureCloud, explainAzureCloudName } from '../../azure-cloud.js';
import type { ProviderSettings } from '../model.js';
import { PROVIDER_PLACEHOLDERS } from '../placeholders.js';
import { command, matching, namespace, period, refuse, reporting, type Schema, scalar, text, url } from './values.js';

const aws = z.strictObject({
  type: z.literal('aws').describe('EC2 instances behind Elastic Load Balancing.'),
  region: matching(/^[a-z]{2,4}(-[a-z]+)+-\d+$/, 'an AWS region, such as eu-west-1')
    .optional()
    .describe('The region of the instances.'),
  roleArn: matching(/^arn:aws[a-z-]*:iam::\d{12}:role\/\S+$/, 'a role, such as arn:aws:iam::111122223333:role/slipway')
    .optional()
    .describe('A role to assume for this cluster.'),
  terminationQueue: url.optional().describe('The URL of an SQS queue that receives termination notices.'),
});

const cloudName = scalar((given) => (azureCloudNamed(given) ? given : refuse(explainAzureCloudName(given))));

const customCloud = z
  .strictObject({
    resourceManager: url.describe('The Resource Manager endpoint.'),
    authority: url.describe('The endpoint that issues tokens.'),
    audience: text.optional().describe('The audience of those tokens, where it is not the Resource Manager endpoint.'),
  })
  .transform(
    reporting((cloud) => {
      chooseAzureCloud({ type: 'azure', cloud }, {});
      return cloud;
    }),
  );

const azure = z.strictObject({
  type: z.literal('azure').describe('Azure virtual machines and scale sets.'),
  cloud: z.union([cloudName, customCloud]).optional().describe("A cloud's name, or the endpoints of a custom one."),
});

const program = command(PROVIDER_PLACEHOLDERS);

const commands = z.strictObject({
  type: z.literal('command').describe('Your own programs, run on the worker.'),
  reboot: program.describe('Reboots {node}. Exit code 0 means accepted.'),
  addNode: program.optional().describe('Adds a node like {node}, and prints its name as the last line.'),
  removeNode: program.optional().describe('Removes {node}, which addNode added.'),
  timeout: period.prefault('5m').describe('How long each command may take.'),
});

const pod = z.strictObject({
  type: z.literal('pod').describe('A privileged pod on the node itself.'),
  image: matching(/^\S+$/, 'an image').prefault('busybox:1.37.0').describe("The pod's image."),
  namespace: namespace.prefault('kube-system').describe('A namespace that allows privileged pods.'),
});

export const provider: Schema<ProviderSettings> = z.discriminatedUnion('type', [aws, azure, commands, pod]);
