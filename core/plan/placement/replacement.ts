import type { Container, Pod, PodSpec } from '../../objects/kinds.js';
import { controllerOf } from '../../objects/pods.js';
import type { Cluster } from '../cluster.js';

/** The pod that the controller creates once this one is gone. */
export function replacementOf(pod: Pod, cluster: Cluster): Pod | undefined {
  if (!controllerOf(pod)) return undefined;
  const workload = cluster.workloadOf(pod);
  // A paused Deployment goes on creating pods from its former template.
  const template = workload?.spec.paused ? undefined : workload?.spec.template;
  const { deletionTimestamp: _deleted, finalizers: _finalizers, ...metadata } = pod.metadata;
  const { nodeName: _node, ...spec } = pod.spec;
  if (!template) return { metadata, spec };
  return {
    metadata: { ...metadata, labels: { ...metadata.labels, ...template.metadata?.labels } },
    spec: admitted(template.spec, spec),
  };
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
