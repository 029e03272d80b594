import { z } from 'zod';
import { matching, namespace } from '../../core/fleet/schema/values.js';
import type { Descriptor } from '../descriptor.js';

const settings = z.strictObject({
  type: z.literal('pod').describe('A privileged pod on the node itself.'),
  image: matching(/^\S+$/, 'an image').prefault('busybox:1.37.0').describe("The pod's image."),
  namespace: namespace.prefault('kube-system').describe('A namespace that allows privileged pods.'),
});

export type PodSettings = z.output<typeof settings>;

export const pod: Descriptor<PodSettings> = {
  settings,
  cannotAddNode: () => 'the pod provider cannot add a node. Use another',
  rights: ({ namespace }) => [{ group: '', resource: 'pods', verbs: ['create', 'get', 'list', 'delete'], namespace }],
  load: async (given, { api }) => (await import('./index.js')).podProvider(given, api),
};
