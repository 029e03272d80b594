import type { KubeObject, OwnerReference, Pod, PodDisruptionBudget } from './kinds.js';
import { matchesSelector } from './selectors.js';

/** The priority of `system-cluster-critical`, the lower of the two built-in classes. */
const CRITICAL_PRIORITY = 2_000_000_000;

/** Names one object for good: a later one of the same name has another UID. */
export interface ObjectRef {
  namespace: string;
  name: string;
  uid: string;
}

export function refOf({ metadata }: KubeObject): ObjectRef {
  return { namespace: metadata.namespace ?? '', name: metadata.name, uid: metadata.uid };
}

/** `namespace/name`, as operators write it. */
export function nameOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function controllerOf(object: KubeObject): OwnerReference | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function isFinished(pod: { status?: { phase?: string } }): boolean {
  return pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
}

export function isMirror(pod: Pod): boolean {
  return pod.metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;
}

export function isDaemon(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'DaemonSet';
}

export function isCritical(pod: Pod): boolean {
  return (pod.spec.priority ?? 0) >= CRITICAL_PRIORITY;
}

export function isSlipway(pod: Pod): boolean {
  return pod.metadata.labels?.['app.kubernetes.io/name'] === 'slipway';
}

/** What Slipway sends a short-lived pod to a node for. */
export type Errand = (typeof ERRANDS)[number];
const ERRANDS = ['probe', 'hook', 'reboot'] as const;

export function errandOf(pod: Pod): Errand | undefined {
  const component = pod.metadata.labels?.['app.kubernetes.io/component'];
  return isSlipway(pod) ? ERRANDS.find((errand) => errand === component) : undefined;
}

/** Whether a drain has to remove this pod. The others belong to the node, or have nothing left to lose. */
export function mustLeave(pod: Pod): boolean {
  return !isFinished(pod) && !isMirror(pod) && !isDaemon(pod) && !errandOf(pod);
}

export function pdbsCovering(pod: Pod, pdbs: PodDisruptionBudget[]): PodDisruptionBudget[] {
  const { namespace, labels } = pod.metadata;
  return pdbs.filter((pdb) => pdb.metadata.namespace === namespace && matchesSelector(pdb.spec.selector, labels));
}
