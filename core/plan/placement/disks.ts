// A disk that one node at a time can attach. The scheduler ignores that, so a pod can be placed where it cannot start.
import type { Node, PersistentVolumeClaim, Pod } from '../../objects/kinds.js';
import { nameOf } from '../../objects/pods.js';
import { type Cluster, claimsOf } from '../cluster.js';
import type { Layout } from './layout.js';

export function disksOf(pod: Pod, cluster: Cluster): PersistentVolumeClaim[] {
  const { attachments } = cluster.state;
  return cluster.storageOf(pod).flatMap(({ claim, volume }) => {
    if (!claim || !volume || volume.spec.accessModes?.some((mode) => mode.endsWith('Many'))) return [];
    const isAttached = attachments?.some(({ spec }) => spec.source.persistentVolumeName === nameOf(volume));
    return (isAttached ?? volume.spec.csi) ? [claim] : [];
  });
}

/** The pod on another node that has a disk which this one needs in order to start. */
export function findHolder(pod: Pod, node: Node, layout: Layout): { holder: Pod; claim: string } | undefined {
  if (!pod.spec.volumes || hasStarted(pod)) return undefined;
  for (const disk of disksOf(pod, layout.cluster)) {
    const claim = nameOf(disk);
    const users = layout.among(layout.cluster.podsMounting(disk), (other) => claimsOf(other).includes(claim));
    const first = users.find((user) => hasStarted(user.pod)) ?? users[0];
    if (first && nameOf(first.node) !== nameOf(node)) return { holder: first.pod, claim };
  }
  return undefined;
}

function hasStarted({ status }: Pod): boolean {
  return status?.phase === 'Running';
}
