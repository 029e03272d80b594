// The pods of a drain that are not asked to leave just yet.

import { getOrAdd } from '../../core/collections.js';
import { lastOfTheirKind } from '../../core/continuity.js';
import { SECOND } from '../../core/duration.js';
import type { Job, Node, Pod } from '../../core/objects/kinds.js';
import { controllerOf, nameOf } from '../../core/objects/pods.js';
import { awaitedAmong, isOfAJob } from '../../core/plan/awaited.js';
import { claimsOf } from '../../core/plan/cluster.js';
import { Placement } from '../../core/plan/index.js';
import type { ClusterState } from '../../core/plan/model.js';
import { disksOf } from '../../core/plan/placement/disks.js';
import type { NodeJob } from '../../core/run/node.js';
import { maintenanceOf } from '../../core/well/excuses.js';
import type { Kube } from '../../kubernetes/kube.js';
import { unlessRefused } from '../../kubernetes/view.js';
import { censusAround } from './well.js';

/** Of `tier`, each with the reason. `pods` are all that are on the node. */
export type Withhold = (node: Node, pods: Pod[], tier: Pod[]) => Promise<Map<Pod, string>>;

/** How long a controller gets to make a replacement. Some operators make none until the node is back. */
const CONTROLLER_REACTS = 15 * SECOND;

export function withholder(link: Kube, job: NodeJob): Withhold {
  const patience = Math.min(CONTROLLER_REACTS, job.policy.drain.timeout / 4);
  const trustedSince = new Map<string, number>();
  const pinned = new Map<string, boolean>();
  let state: ClusterState | undefined;
  let placement: Placement | undefined;
  let jobs: Job[] | undefined = [];

  return async (node, pods, tier) => {
    // The check waited for such pods, but one may have come since, and a temporary node has had no check.
    if (jobs && tier.some(isOfAJob)) jobs = await unlessRefused(link.view.jobs.items());
    const withheld = new Map([...awaitedAmong(tier, jobs, job.policy)].map(([pod, { why }]) => [pod, why]));

    const census = await censusAround(link, { node, pods }, {}, {});
    // Indexing the cluster is costly, and matters only to pods with volumes.
    if (tier.some((pod) => claimsOf(pod).length > 0)) state ??= (await link.view.planningState()).state;
    const place = () => {
      placement ??= state && new Placement(state);
      return placement;
    };
    const kept = lastOfTheirKind({
      own: maintenanceOf(node, true),
      tier: tier.filter((pod) => !withheld.has(pod)),
      census,
      isPinned: (pod) =>
        claimsOf(pod).length > 0 &&
        controllerOf(pod)?.kind !== 'ReplicaSet' &&
        getOrAdd(pinned, pod.metadata.uid, () => place()?.nodesFor(pod).length === 0),
      holdsUp(pod, other) {
        const shared = claimsOf(pod).filter((claim) => claimsOf(other).includes(claim));
        const cluster = shared.length > 0 ? place()?.cluster : undefined;
        return cluster !== undefined && disksOf(pod, cluster).some((disk) => shared.includes(nameOf(disk)));
      },
    });
    for (const { pod, workload, isOnTrust } of kept) {
      if (!isOnTrust) trustedSince.delete(workload);
      else if (Date.now() - getOrAdd(trustedSince, workload, Date.now) > patience) continue;
      withheld.set(pod, `the last ready pod of ${workload}, until another is ready elsewhere`);
    }
    return withheld;
  };
}
