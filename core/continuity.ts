// A workload of several replicas does not fall to none in a drain, PDB or not: its last pod stays until another is ready.
import { isInGracePeriod } from './drain.js';
import { SECOND } from './duration.js';
import type { NotedWorkload } from './mark.js';
import type { Pod } from './objects/kinds.js';
import { isDeleting, isReady } from './objects/nodes.js';
import { controllerOf, mustLeave, nameOf } from './objects/pods.js';
import { healthOf } from './plan/outlook.js';
import { type Census, keyOf, type Tally } from './well/census.js';
import { type Maintenance, maintenancesIn } from './well/excuses.js';

export interface Draining {
  own: Maintenance;
  /** The pods that are about to be asked to leave. */
  tier: Pod[];
  census: Census;
  /** Whether no other node can run the pod's replacement. */
  isPinned(pod: Pod): boolean;
  /** Whether the pod has a disk without which the other cannot start elsewhere. */
  holdsUp(pod: Pod, other: Pod): boolean;
}

export interface Kept {
  pod: Pod;
  workload: string;
  /** Nothing shows that another pod is on its way, though a controller may be about to make one. */
  isOnTrust: boolean;
}

export function lastOfTheirKind(draining: Draining): Kept[] {
  const { own, tier, census } = draining;
  const others = maintenancesIn(census.sight).filter(
    ({ node, mark, isUnderWay }) => isUnderWay && mark && nameOf(node) !== nameOf(own.node),
  );
  // One that is being restored drains no more, but its room may not have been noticed by the scheduler yet.
  const drains = [own, ...others.filter(({ mark }) => mark?.phase === 'working')];
  return [...census.workloads].flatMap(([workload, tally]): Kept[] => {
    const noted = own.workloads.get(workload);
    if (!noted || Math.max(noted.ready, tally.pods.length) < 2) return [];
    const pod = keeperOf(tally, drains, draining);
    if (!pod || !tier.includes(pod)) return [];
    if (isReliefComing(pod, tally, noted, others, draining)) return [{ pod, workload, isOnTrust: false }];
    const isShort = tally.pods.length < Math.min(noted.ready, tally.wanted ?? Infinity);
    return isShort ? [{ pod, workload, isOnTrust: true }] : [];
  });
}

/** Where every ready pod is on a node that drains, all those drains pick the same one: on the node that began last. */
function keeperOf(tally: Tally, drains: Maintenance[], { isPinned }: Draining): Pod | undefined {
  const ready = [...tally.ready].sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  const isOn = ({ node }: Maintenance, pod: Pod) => pod.spec.nodeName === nameOf(node);
  if (!ready.every((pod) => drains.some((drain) => isOn(drain, pod)))) return undefined;
  const latest = drains
    .filter((drain) => ready.some((pod) => isOn(drain, pod)))
    .reduce<Maintenance | undefined>((a, b) => (a && beganBefore(b, a) ? a : b), undefined);
  const candidates = ready.filter((pod) => latest && isOn(latest, pod));
  // Moving first the one that has nowhere to go would gain nothing.
  return candidates.find((pod) => candidates.length > 1 && isPinned(pod)) ?? candidates[0];
}

function isReliefComing(kept: Pod, tally: Tally, noted: NotedWorkload, others: Maintenance[], draining: Draining) {
  const { own, tier, census, holdsUp } = draining;
  const { pods, now } = census.sight;
  const began = Date.parse(own.mark?.since ?? '');
  const isComing = (pod: Pod): boolean => {
    const host = census.nodes.get(pod.spec.nodeName ?? '');
    if (holdsUp(kept, pod)) return false;
    if (host === own.node) return tier.includes(pod);
    if (!host) return !isRefused(pod) || others.some((other) => willMakeRoom(other, tally, draining));
    // A replacement that fails is the best reason of all to keep the last pod that works.
    const isReplacement = noted.ready > 1 && Date.parse(pod.metadata.creationTimestamp) > began - SECOND;
    return healthOf(pod, host, now) === 'healthy' || (isReplacement && isReady(host));
  };
  // A StatefulSet makes the next pod only once the last has gone.
  const isMakingWay = (pod: Pod) => controllerOf(pod)?.uid === controllerOf(kept)?.uid && isInGracePeriod(pod, now);
  return (
    tally.pods.some((pod) => pod !== kept && isComing(pod)) ||
    (tally.pods.length < noted.ready && pods.some(isMakingWay))
  );
}

/** A node that had one of the pods takes it back. One that began later and is not yet empty may be waiting for us. */
function willMakeRoom(other: Maintenance, { ref }: Tally, { own, census }: Draining): boolean {
  const isInTheWay = (pod: Pod) => pod.spec.nodeName === nameOf(other.node) && mustLeave(pod) && !isDeleting(pod);
  const isPastItsDrain = other.mark?.phase === 'restoring' || !census.sight.pods.some(isInTheWay);
  return other.workloads.has(keyOf(ref)) && (beganBefore(other, own) || isPastItsDrain);
}

function beganBefore(one: Maintenance, other: Maintenance): boolean {
  return `${one.mark?.since} ${nameOf(one.node)}` < `${other.mark?.since} ${nameOf(other.node)}`;
}

function isRefused({ status }: Pod): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'PodScheduled' && status === 'False') ?? false;
}
