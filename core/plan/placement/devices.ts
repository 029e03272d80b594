// Devices that a pod asks for as an extended resource, and that ResourceSlices publish. No Node lists those.
import { getOrAdd } from '../../collections.js';
import type { Node, Pod } from '../../objects/kinds.js';
import type { Cluster } from '../cluster.js';
import { allocatableOf, requestsOf } from './resources.js';

const DEVICE_CLASS = 'deviceclass.resource.kubernetes.io/';

const known = new WeakMap<Cluster, Map<string, boolean>>();

/** Whether the node may have this resource without saying so. */
export function mayComeFromSlices(resource: string, node: Node, cluster: Cluster): boolean {
  if (!resource.includes('/') || resource in allocatableOf(node)) return false;
  // A pod that was given the resource by a node that does not list it is the proof, and needs no further right.
  const isProof = (host: Node) =>
    !(resource in allocatableOf(host)) &&
    cluster.podsOn(host.metadata.name).some(({ spec }) => requestsOf(spec)[resource]);
  const answers = getOrAdd(known, cluster, () => new Map());
  return getOrAdd(answers, resource, () => resource.startsWith(DEVICE_CLASS) || cluster.nodes.some(isProof));
}

export function usesSlices({ spec }: Pod, node: Node, cluster: Cluster): boolean {
  return Object.keys(requestsOf(spec)).some((resource) => mayComeFromSlices(resource, node, cluster));
}
