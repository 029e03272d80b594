import { isHeldByFinalizer, isInGracePeriod, nextTier, podsInTheWay } from '../../core/drain.js';
import { MINUTE, SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import { isCordoned } from '../../core/kubernetes/nodes.js';
import type { Node, Pod } from '../../core/kubernetes/objects.js';
import { isFinished, nameOf } from '../../core/kubernetes/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { ClusterLink } from '../cluster-link.js';
import type { Mirror } from '../kubernetes/api/mirror.js';
import { editOwned, identify, type Owned, owned } from '../kubernetes/marks.js';
import { followNode } from '../kubernetes/view.js';
import { type Step, waitFor } from '../step.js';
import { Evictor } from './evictor.js';

export interface Evicted {
  evicted: string[];
  deleted: string[];
}

interface Drain {
  nodes: Mirror<Node>;
  pods: Mirror<Pod>;
  evictor: Evictor;
  /** The names of the pods that had to leave when the drain began. */
  firstPods: string[];
}

/** Time to complete a lifecycle hook and write the record before the machine goes. */
const TERMINATION_MARGIN = 5 * SECOND;

/** Empties the node through the Eviction API, then waits for its pods' volumes and direct balancer targets to let go. */
export function evict(link: ClusterLink, step: Step, job: NodeJob): Promise<Evicted> {
  return followNode(link.api, job.node, async (nodes, pods) => {
    const atStart = await pods.items();
    const ours = await editOwned(link.api, job, (draft) => recordPods(draft, atStart, job));
    const { pods: all = [], deleted = [] } = ours.mark.drain ?? {};
    const evictor = new Evictor(link.api.until(step.signal), job, async (pod) => {
      await editOwned(link.api, job, ({ mark }) => mark.drain?.deleted.push(nameOf(pod)));
      deleted.push(nameOf(pod));
    });

    await empty(link, step, job, { nodes, pods, evictor, firstPods: all }).finally(() => evictor.settled());
    await waitForVolumes(link, step, job, ours.node, await pods.items());
    await waitForPodTargets(link, step, job, ours);
    return { evicted: all.filter((pod) => !deleted.includes(pod)), deleted: [...new Set(deleted)] };
  });
}

function empty(link: ClusterLink, step: Step, job: NodeJob, { nodes, pods, evictor, firstPods }: Drain): Promise<void> {
  const { timeout } = job.policy.drain;
  const isTermination = job.terminatesAt !== undefined;
  const wasHereFirst = (pod: Pod) => firstPods.includes(nameOf(pod));
  let deadline = isTermination ? lastMoment(job) : Date.now() + timeout;
  const next = isTermination
    ? 'They go with the machine.'
    : 'Run slipway plan to see what holds them, or raise policy.drain.timeout.';

  return waitFor(step, { deadline: () => deadline, sources: [pods, nodes, link.view.pdbs], next }, async () => {
    const node = requireCordoned(owned(identify((await nodes.items())[0], job), job).node);
    const current = await pods.items();
    const now = Date.now();
    // A pod that a finalizer keeps may have stopped, but it has not left, and a StatefulSet cannot replace it.
    const lingering = current.filter((pod) => wasHereFirst(pod) && isFinished(pod) && isHeldByFinalizer(pod));
    const left = [...podsInTheWay(node, current, job.staying, now), ...lingering];
    if (left.length === 0) return undefined;

    // A pod that takes its full grace period is not a stall. Latecomers get no such patience, or it might never end.
    const isStopping = left.some((pod) => wasHereFirst(pod) && isInGracePeriod(pod, now));
    if (isStopping && !isTermination) deadline = Math.max(deadline, now + Math.min(timeout, MINUTE));
    // With the machine going anyway, one stuck pod must not cost the later tiers their orderly exit.
    const tier = isTermination && deadline - now < MINUTE ? left : nextTier(left, job.remedies?.acceptDowntime);
    evictor.advance(tier, await link.view.pdbs.items());
    return `pods to leave: ${listSome(tier.map((pod) => evictor.describe(pod)))}`;
  });
}

export function requireCordoned(node: Node): Node {
  if (isCordoned(node)) return node;
  throw new PermanentError(`${node.metadata.name}: somebody uncordoned it during the drain. Find out why, then retry.`);
}

/** Kept on the node, as a retry would no longer see the pods that have left. */
function recordPods({ node, mark }: Owned, pods: Pod[], job: NodeJob): void {
  const leaving = podsInTheWay(node, pods, job.staying, Date.now());
  const addresses = leaving.flatMap(({ spec, status }) => (spec.hostNetwork ? [] : (status?.podIP ?? [])));
  mark.drain ??= { pods: leaving.map(nameOf), addresses, deleted: [], staying: job.staying };
}

async function waitForVolumes(link: ClusterLink, step: Step, job: NodeJob, node: Node, pods: Pod[]): Promise<void> {
  // Pods that stay keep their volumes, and so do those that a dead kubelet cannot release.
  const claimed = pods
    .filter((pod) => !isFinished(pod))
    .flatMap(({ metadata, spec }) =>
      (spec.volumes ?? []).map(
        ({ name, persistentVolumeClaim }) =>
          `${metadata.namespace}/${persistentVolumeClaim?.claimName ?? `${metadata.name}-${name}`}`,
      ),
    );
  const deadline = lastMoment(job, Date.now() + job.policy.drain.volumeTimeout);
  const next = 'Check the CSI driver, or raise policy.drain.volumeTimeout.';
  await waitFor(step, { deadline, sources: [link.view.attachments], next }, async () => {
    const attached = (await link.view.attachments.items())
      .filter(({ spec }) => spec.nodeName === node.metadata.name)
      .flatMap(({ spec }) => spec.source.persistentVolumeName ?? []);
    if (attached.length === 0) return undefined;
    const kept = (await link.view.claims.items()).filter((claim) => claimed.includes(nameOf(claim)));
    const pending = attached.filter((volume) => !kept.some(({ spec }) => spec.volumeName === volume));
    return pending.length > 0 ? `volumes to detach: ${listSome(pending)}` : undefined;
  });
}

async function waitForPodTargets(link: ClusterLink, step: Step, job: NodeJob, { node, mark }: Owned): Promise<void> {
  const balancers = (await link.providerFor(node))?.balancers;
  const addresses = mark.drain?.addresses ?? [];
  if (!balancers?.podTargets || addresses.length === 0 || job.remedies?.skipBalancerWait) return;
  const start = Date.now();
  let drainTime = 0;
  const deadline = () => lastMoment(job, start + drainTime + job.policy.loadBalancers.timeout);
  await waitFor(step, { deadline, next: 'Check that the load balancer controller is running.' }, async () => {
    const holding = (await balancers.podTargets?.(node, addresses, link.call(step))) ?? [];
    drainTime = Math.max(drainTime, ...holding.map((target) => target.drainTime));
    const names = [...new Set(holding.map(({ balancer }) => balancer))];
    return names.length > 0 ? `the evicted pods' targets in ${listSome(names)} to drain` : undefined;
  });
}

function lastMoment({ terminatesAt }: NodeJob, latest = Infinity): number {
  return Math.min(latest, terminatesAt ? Date.parse(terminatesAt) - TERMINATION_MARGIN : Infinity);
}
