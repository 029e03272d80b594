import type { Pod } from '../../objects/kinds.js';
import { Cluster } from '../cluster.js';
import type { ClusterState } from '../model.js';
import { Layout } from './layout.js';
import { replacementOf } from './replacement.js';
import { filterFor } from './scheduler.js';

/** Answers where a pod could move, by the scheduler's filters and with the cluster as it is now. */
export class Placement {
  readonly cluster: Cluster;

  constructor(state: ClusterState) {
    this.cluster = new Cluster(state);
  }

  /** The other nodes that could run the pod's replacement. None for a pod that no controller would replace. */
  nodesFor(pod: Pod): string[] {
    const replacement = replacementOf(pod, this.cluster);
    if (!replacement) return [];
    const layout = new Layout(this.cluster);
    const neighbours = this.cluster.podsOn(pod.spec.nodeName ?? '');
    const known = neighbours.find(({ metadata }) => metadata.uid === pod.metadata.uid);
    if (known) layout.remove(known);
    const objects = filterFor(replacement, layout);
    return layout.nodes
      .filter((node) => node.metadata.name !== pod.spec.nodeName && !objects(node))
      .map((node) => node.metadata.name);
  }
}
