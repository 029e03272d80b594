import { describe, expect, it } from 'vitest';
import { slimNode, slimPod, slimWorkload } from '../../../core/objects/slim.js';
import { metadataOf } from '../../support/paper-cluster.js';

const read = { 'karpenter.sh/do-not-disrupt': 'true', 'slipway/note': 'kept' };
const annotations = { ...read, 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
const metadata = { ...metadataOf('web', { annotations }), managedFields: [{}] };
const container = { name: 'main', image: 'app', resources: { requests: { cpu: '1' } } };
const volumes = [{ name: 'cache', emptyDir: {} }];
const spec = { containers: [{ ...container, env: [{ name: 'TOKEN', value: 'secret' }] }], volumes, subdomain: 'web' };
const slimSpec = { containers: [container], volumes };

describe('slimming', () => {
  it("drops a pod's environment, managed fields and unread annotations", () => {
    expect(slimPod({ metadata, spec })).toEqual({ metadata: metadataOf('web', { annotations: read }), spec: slimSpec });
  });

  it("does the same to a workload's template", () => {
    expect(slimWorkload({ metadata, spec: { replicas: 0, template: { spec } } }).spec).toEqual({
      replicas: 0,
      template: { spec: slimSpec },
    });
  });

  it("drops a node's images, and keeps all its annotations", () => {
    const status = { nodeInfo: { bootID: '7' }, images: [{ names: ['app'] }] };
    expect(slimNode({ metadata, spec: {}, status })).toEqual({
      metadata: metadataOf('web', { annotations }),
      spec: {},
      status: { nodeInfo: { bootID: '7' } },
    });
  });
});
