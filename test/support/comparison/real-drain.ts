// A drain as kubectl does it, which owes nothing to the planner or to Slipway's own evict step.

import type { Node, Pod } from '../../../core/objects/kinds.js';
import { isDaemon } from '../../../core/objects/pods.js';
import type { KubeApi } from '../../../kubernetes/api/client.js';
import { ApiError } from '../../../kubernetes/api/errors.js';
import { waitFor } from '../../../sandbox/wait.js';
import { atRest, fingerprint } from './rest.js';

export async function setCordon(api: KubeApi, name: string, unschedulable: boolean): Promise<void> {
  const path = `/api/v1/nodes/${name}`;
  await api.patch(path, { spec: { unschedulable } });
  const isTainted = ({ spec }: Node) =>
    spec.taints?.some(({ key }) => key === 'node.kubernetes.io/unschedulable') ?? false;
  await waitFor(
    `the taint of ${name}`,
    () => api.get<Node>(path),
    (node) => isTainted(node) === unschedulable,
  );
}

/** Returns the pods that are stuck: the cluster is at rest, every eviction is refused, and still nothing moves. */
export async function drain(api: KubeApi, node: string): Promise<Pod[]> {
  await setCordon(api, node, true);
  for (let pods = await atRest(api); ; ) {
    const left = pods.filter((pod) => pod.spec.nodeName === node && !isDaemon(pod));
    if (left.length === 0) return [];
    await Promise.all(left.map((pod) => evict(api, pod)));
    const before = fingerprint(pods);
    pods = await atRest(api);
    if (fingerprint(pods) === before) return left;
  }
}

async function evict(api: KubeApi, { metadata: { namespace, name } }: Pod): Promise<void> {
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name } };
  await api.create(`/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction).catch((error: unknown) => {
    // 429 is a shut budget, and 500 is several budgets on one pod.
    if (!(error instanceof ApiError && [429, 500].includes(error.code))) throw error;
  });
}
