import { getOrAdd } from '../../collections.js';
import type { Container, Pod, PodSpec, Workload } from '../../objects/kinds.js';
import { controllerOf } from '../../objects/pods.js';
import { type Cluster, ordinalOf } from '../cluster.js';

const youngest = new WeakMap<Pod[], Pod>();

/**
 * The pod that the controller creates once this one is gone. A running pod shows what admission makes of its template,
 * and a ReplicaSet keeps its template whatever its Deployment has become, so the replacement is mostly its like.
 */
export function replacementOf(pod: Pod, cluster: Cluster): Pod | undefined {
  if (!controllerOf(pod)) return undefined;
  const { deletionTimestamp: _deleted, finalizers: _finalizers, ...metadata } = pod.metadata;
  const { nodeName, ...spec } = pod.spec;
  const set = cluster.statefulSetOf(pod);
  if (set && isOutdated(pod, set)) {
    const { template } = set.spec;
    return {
      metadata: { ...metadata, labels: { ...metadata.labels, ...template.metadata?.labels } },
      spec: admitted(template.spec, spec),
    };
  }
  const { containers, initContainers, resources } = latestLike(pod, cluster).spec;
  const isBound = nodeName !== undefined && cluster.workloadOf(pod)?.spec.template.spec.nodeName === nodeName;
  return { metadata, spec: { ...spec, containers, initContainers, resources, ...(isBound && { nodeName }) } };
}

/** A vertical autoscaler sizes each pod as it is created, so the youngest shows best what the next will get. */
function latestLike(pod: Pod, cluster: Cluster): Pod {
  if (controllerOf(pod)?.kind !== 'ReplicaSet') return pod;
  const isYounger = (a: Pod, b: Pod) => a.metadata.creationTimestamp > b.metadata.creationTimestamp;
  const siblings = cluster.siblingsOf(pod);
  const latest = getOrAdd(youngest, siblings, () => siblings.reduce((a, b) => (isYounger(b, a) ? b : a)));
  return isYounger(latest, pod) ? latest : pod;
}

/** A StatefulSet makes a pod from its newest template, unless a partition holds that pod back. */
function isOutdated(pod: Pod, { spec, status }: Workload): boolean {
  const isHeldBack = ordinalOf(pod) < (spec.updateStrategy?.rollingUpdate?.partition ?? 0);
  return !isHeldBack && pod.metadata.labels?.['controller-revision-hash'] !== status?.updateRevision;
}

/** The template, with what admission added to the running pod: sidecars, default requests, tolerations, priority. */
function admitted(template: PodSpec, running: PodSpec): PodSpec {
  return {
    ...running,
    ...template,
    nodeSelector: { ...running.nodeSelector, ...template.nodeSelector },
    tolerations: [...(template.tolerations ?? []), ...(running.tolerations ?? [])],
    containers: admittedContainers(template.containers, running.containers),
    initContainers: admittedContainers(template.initContainers, running.initContainers),
    // Only the pod names the claims that a StatefulSet makes for each replica.
    volumes: running.volumes ?? template.volumes ?? [],
  };
}

function admittedContainers(template: Container[] = [], running: Container[] = []): Container[] {
  const kept = running.map((container) => {
    const declared = template.find(({ name }) => name === container.name);
    if (!declared) return container;
    const requests = { ...container.resources?.requests, ...declared.resources?.requests };
    return { ...declared, resources: { ...declared.resources, requests } };
  });
  return [...kept, ...template.filter(({ name }) => !running.some((container) => container.name === name))];
}
