import { podsDisplaced, workloadKey } from '../core/health.js';
import type { DisturbedWorkload } from '../core/mark.js';
import type { Pod, Workload } from '../core/objects/kinds.js';
import { isReady } from '../core/objects/nodes.js';
import { controllerOf, mustLeave } from '../core/objects/pods.js';
import type { KubeApi } from './api/client.js';
import { pathOf } from './paths.js';
import { type ClusterView, listPodsOn } from './view.js';

type WorkloadRef = Pick<DisturbedWorkload, 'kind' | 'namespace' | 'name'>;

/** How healthy each workload with a ready pod on the node is now. One that is already broken there is not waited for. */
export async function findDisturbed(api: KubeApi, node: string): Promise<DisturbedWorkload[]> {
  const pods = (await listPodsOn(api, node)).filter((pod) => mustLeave(pod) && isReady(pod));
  const refs = pods.flatMap((pod) => workloadOf(pod) ?? []);
  const distinct = new Map(refs.map((ref) => [workloadKey(ref), ref]));
  return Promise.all(
    [...distinct].map(async ([key, ref]) => ({
      ...ref,
      ready: (await readWorkload(api, ref))?.status?.readyReplicas ?? 0,
      podsHere: refs.filter((other) => workloadKey(other) === key).length,
    })),
  );
}

/** Those that are less healthy than they were. Pods that other nodes' maintenance displaces are not held against us. */
export async function findUnrecovered(
  view: ClusterView,
  node: string,
  disturbed: DisturbedWorkload[],
): Promise<string[]> {
  if (disturbed.length === 0) return [];
  const elsewhere = podsDisplaced((await view.nodes.items()).filter(({ metadata }) => metadata.name !== node));
  const current = { Deployment: await view.deployments.items(), StatefulSet: await view.statefulSets.items() };
  return disturbed.flatMap((before) => {
    const workload = current[before.kind].find(
      ({ metadata }) => metadata.name === before.name && metadata.namespace === before.namespace,
    );
    if (!workload) return [];
    const key = workloadKey(before);
    const needed = Math.min(before.ready, workload.spec.replicas ?? 1) - (elsewhere.get(key) ?? 0);
    const ready = workload.status?.readyReplicas ?? 0;
    return ready < needed ? [`${key} (${ready} of ${needed} ready)`] : [];
  });
}

function readWorkload(api: KubeApi, ref: WorkloadRef): Promise<Workload | undefined> {
  return api.find(pathOf(ref.kind === 'Deployment' ? 'deployments' : 'statefulsets', ref));
}

function workloadOf(pod: Pod): WorkloadRef | undefined {
  const { namespace = '', labels } = pod.metadata;
  const owner = controllerOf(pod);
  if (owner?.kind === 'StatefulSet') return { kind: 'StatefulSet', namespace, name: owner.name };
  // A Deployment names its ReplicaSets after itself and the template's hash.
  const suffix = `-${labels?.['pod-template-hash']}`;
  if (owner?.kind !== 'ReplicaSet' || !owner.name.endsWith(suffix)) return undefined;
  return { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) };
}
