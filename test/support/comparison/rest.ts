// Tells by conditions, and with none of the planner's logic, when a control plane has nothing left to do.

import type { DaemonSet, Pod, PodDisruptionBudget, Workload } from '../../../core/objects/kinds.js';
import { isDeleting, isReady } from '../../../core/objects/nodes.js';
import { matchesSelector } from '../../../core/objects/selectors.js';
import type { KubeApi } from '../../../kubernetes/api/client.js';
import { waitFor } from '../../../sandbox/wait.js';
import { POD_BEHAVIOUR } from '../../../sandbox/workloads.js';

const PROBES = '/api/v1/namespaces/default/pods';

type Budget = PodDisruptionBudget & { status?: { disruptedPods?: object } };

/** Waits until nothing moves any more, and returns the pods. */
export async function atRest(api: KubeApi): Promise<Pod[]> {
  for (;;) {
    const pods = await controllersAtRest(api);
    if (pods.every(({ spec }) => spec.nodeName)) return pods;
    // "Unschedulable" may date from before the last change. A retry runs after new pods, so it takes a second probe.
    await probeScheduler(api);
    await probeScheduler(api);
    if (fingerprint(await controllersAtRest(api)) === fingerprint(pods)) return pods;
  }
}

export function fingerprint(pods: Pod[]): string {
  return pods.map((pod) => `${pod.metadata.uid} ${pod.spec.nodeName} ${isReady(pod)}`).join();
}

async function controllersAtRest(api: KubeApi): Promise<Pod[]> {
  const look = async () => {
    const [pods, deployments, statefulSets, daemonSets, pdbs] = await Promise.all([
      api.list<Pod>('/api/v1/pods'),
      api.list<Workload>('/apis/apps/v1/deployments'),
      api.list<Workload>('/apis/apps/v1/statefulsets'),
      api.list<DaemonSet>('/apis/apps/v1/daemonsets'),
      api.list<Budget>('/apis/policy/v1/poddisruptionbudgets'),
    ]);
    const stale = pdbs.filter((pdb) => !isCurrent(pdb, pods));
    await Promise.all(stale.filter((pdb) => sharesPods(pdb, pdbs, pods)).map((pdb) => nudge(api, pdb)));
    const busy = [
      ...pods.filter((pod) => !hasSettled(pod) && !lacksItsDisk(pod, pods)),
      ...[...deployments, ...statefulSets].filter((workload) => !hasItsPods(workload, pods)),
      ...daemonSets.filter((daemons) => !hasItsDaemons(daemons, pods)),
      ...stale,
    ];
    return { pods, status: busy.map(({ metadata, status }) => ({ name: metadata.name, status })) };
  };
  return (await waitFor('the controllers to come to rest', look, ({ status }) => status.length === 0)).pods;
}

function hasSettled(pod: Pod): boolean {
  if (isDeleting(pod)) return false;
  if (!pod.spec.nodeName) return isUnschedulable(pod);
  const crashes = pod.metadata.annotations?.[POD_BEHAVIOUR.crashLoop] === 'true';
  return pod.status?.phase === 'Running' && isReady(pod) !== crashes;
}

function lacksItsDisk(pod: Pod, pods: Pod[]): boolean {
  const claimOf = ({ spec }: Pod) => spec.volumes?.[0]?.persistentVolumeClaim?.claimName;
  const hasIt = (other: Pod) =>
    claimOf(other) === claimOf(pod) && other.status?.phase === 'Running' && other.spec.nodeName !== pod.spec.nodeName;
  return (
    Boolean(pod.spec.nodeName && claimOf(pod)) &&
    !isDeleting(pod) &&
    pod.status?.phase === 'Pending' &&
    pods.some(hasIt)
  );
}

function isUnschedulable(pod: Pod): boolean {
  return pod.status?.conditions?.some(({ reason }) => reason === 'Unschedulable') ?? false;
}

function podsOf(name: string, pods: Pod[]): Pod[] {
  return pods.filter(({ metadata }) => metadata.labels?.app === name);
}

function hasItsPods({ metadata, spec }: Workload, pods: Pod[]): boolean {
  const own = podsOf(metadata.name, pods);
  const surge = spec.template.spec.nodeSelector?.nowhere ? 1 : 0;
  if (spec.podManagementPolicy !== 'OrderedReady') return own.length === spec.replicas + surge;
  // An ordered set stops at its first pod that is not ready.
  const inOrder = Array.from({ length: spec.replicas ?? 1 }, (_, ordinal) =>
    own.find((pod) => pod.metadata.name === `${metadata.name}-${ordinal}`),
  );
  const first = inOrder.findIndex((pod) => !pod || !isReady(pod));
  return first === -1 || inOrder[first] !== undefined;
}

function hasItsDaemons({ metadata, status }: DaemonSet, pods: Pod[]): boolean {
  const isObserved = status !== undefined && 'observedGeneration' in status;
  return isObserved && podsOf(metadata.name, pods).length === status.desiredNumberScheduled;
}

function covers({ metadata, spec }: Budget, pod: Pod): boolean {
  return pod.metadata.namespace === metadata.namespace && matchesSelector(spec.selector, pod.metadata.labels);
}

function isCurrent(pdb: Budget, pods: Pod[]): boolean {
  const { metadata, status } = pdb;
  if (status?.conditions?.some(({ reason }) => reason === 'SyncFailed')) return true;
  if (!status || status.observedGeneration !== metadata.generation) return false;
  const healthy = pods.filter((pod) => covers(pdb, pod) && isReady(pod));
  return status.currentHealthy === healthy.length && Object.keys(status.disruptedPods ?? {}).length === 0;
}

function sharesPods(pdb: Budget, pdbs: Budget[], pods: Pod[]): boolean {
  return pods.some((pod) => covers(pdb, pod) && pdbs.some((other) => other !== pdb && covers(other, pod)));
}

/** When a pod with several PDBs changes, the controller recomputes only one of them. Any write makes it catch up. */
function nudge(api: KubeApi, { metadata: { namespace, name } }: Budget): Promise<unknown> {
  const metadata = { annotations: { nudged: `${Date.now()}` } };
  return api.patch(`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets/${name}`, { metadata });
}

/** Resolves once the scheduler has dealt with a pod created just now, and so has seen everything before it. */
async function probeScheduler(api: KubeApi): Promise<void> {
  const spec = { nodeSelector: { nowhere: 'true' }, containers: [{ name: 'probe', image: 'probe' }] };
  const { metadata } = await api.create<Pod>(PROBES, { metadata: { generateName: 'probe-' }, spec });
  await waitFor('the scheduler to refuse a probe', () => api.get<Pod>(`${PROBES}/${metadata.name}`), isUnschedulable);
  await api.delete(`${PROBES}/${metadata.name}`);
}
