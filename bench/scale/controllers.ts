// What the missing controllers would do for one node, since Slipway waits until its workloads are as well as they were.
import type { Pod, PodDisruptionBudget } from '../../core/objects/kinds.js';
import { isDaemon } from '../../core/objects/pods.js';
import { pathOf } from '../../kubernetes/paths.js';
import { listPodsOn } from '../../kubernetes/view.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { until } from '../support/peer.js';

const LONGEST_DRAIN_IN_MINUTES = 20;

/** Notes how things stand. What it returns waits for the reboot, then puts the pods on `host` and reopens their PDBs. */
export async function standInFor(cluster: SandboxCluster, node: string, host: string): Promise<() => Promise<void>> {
  const { api, machines } = cluster;
  const listPdbs = () => api.list<PodDisruptionBudget>(pathOf('poddisruptionbudgets'));
  const pods = (await listPodsOn(api, node)).filter((pod) => !isDaemon(pod));
  const statuses = new Map((await listPdbs()).map(({ metadata, status }) => [metadata.uid, status]));

  return async () => {
    await until(() => machines.get(node).reboots.length > 0, LONGEST_DRAIN_IN_MINUTES);
    for (const { metadata, spec, status } of pods) {
      const { namespace, labels, ownerReferences } = metadata;
      const name = `${metadata.name}-next`;
      const copy = { metadata: { name, labels, ownerReferences }, spec: { ...spec, nodeName: host } };
      await api.create<Pod>(pathOf('pods', { namespace }), copy);
      await api.patch(`${pathOf('pods', { namespace, name })}/status`, { status });
    }
    for (const { metadata, status } of await listPdbs()) {
      const former = statuses.get(metadata.uid);
      if (former?.disruptionsAllowed === status?.disruptionsAllowed) continue;
      const path = pathOf('poddisruptionbudgets', { namespace: metadata.namespace, name: metadata.name });
      await api.patch(`${path}/status`, { status: { ...former, disruptedPods: null } });
    }
  };
}
