import * as z from 'zod';
import { refuse, reporting, scalar, text, url } from '../../core/fleet/schema/values.js';
import type { Descriptor } from '../descriptor.js';
import { azureCloudNamed, chooseAzureCloud, explainAzureCloudName } from './cloud.js';

const cloudName = scalar((given) => (azureCloudNamed(given) ? given : refuse(explainAzureCloudName(given))));

const customCloud = z
  .strictObject({
    resourceManager: url.describe('The Resource Manager endpoint.'),
    authority: url.describe('The endpoint that issues tokens.'),
    audience: text.optional().describe('The audience of those tokens, where it is not the Resource Manager endpoint.'),
  })
  .transform(
    reporting((cloud) => {
      chooseAzureCloud({ cloud }, {});
      return cloud;
    }),
  );

const settings = z.strictObject({
  type: z.literal('azure').describe('Azure virtual machines and scale sets.'),
  cloud: z.union([cloudName, customCloud]).optional().describe("A cloud's name, or the endpoints of a custom one."),
});

export type AzureSettings = z.output<typeof settings>;

export const azure: Descriptor<AzureSettings> = {
  settings,
  providerId: /^azure:/,
  nodeImageLabel: 'kubernetes.azure.com/node-image-version',
  managed: {
    poolLabel: 'kubernetes.azure.com/agentpool',
    open: async (given, env) => (await import('./aks/index.js')).managedByAks(given, env),
  },
  load: async (given, { env }) => (await import('./index.js')).azureProvider(given, env),
};
