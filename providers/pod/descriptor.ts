import * as z from 'zod';
import { image, NODE_POD_DEFAULTS } from '../../core/fleet/schema/node-pods.js';
import { namespace } from '../../core/fleet/schema/values.js';
import type { Descriptor } from '../descriptor.js';

const settings = z.strictObject({
  type: z.literal('pod').describe('A privileged pod on the node itself.'),
  image: image.prefault(NODE_POD_DEFAULTS.image).describe("The pod's image."),
  namespace: namespace.prefault(NODE_POD_DEFAULTS.namespace).describe('A namespace that allows privileged pods.'),
});

export type PodSettings = z.output<typeof settings>;

export const pod: Descriptor<PodSettings> = {
  settings,
  cannotAddNode: () => 'the pod provider cannot add a node. Use another',
  rights: ({ namespace }) => [{ group: '', resource: 'pods', verbs: ['create', 'get', 'list', 'delete'], namespace }],
  nodePods: ({ image, namespace }) => ({ image, namespace }),
  load: async (given, { api }) => (await import('./index.js')).podProvider(given, api),
};
