import { isAmong, isHeldByFinalizer, isInGracePeriod, nextTier, podsInTheWay } from '../../core/drain.js';
import { MINUTE, SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isCordoned, isDeleting, isTemporary } from '../../core/objects/nodes.js';
import { isFinished, nameOf } from '../../core/objects/pods.js';
import { isVital } from '../../core/plan/vital.js';
import { reasonFor } from '../../core/reason.js';
import { lastMoment, type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { Mirror } from '../../kubernetes/api/mirror.js';
import { editOwned, identify, type Owned, owned } from '../../kubernetes/marks.js';
import { followNode, listPodsOn } from '../../kubernetes/view.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor } from '../step.js';
import { planTheRest } from './check.js';
import { Evictor } from './evictor.js';
import { findUnwaitedTargets, waitForPodTargets } from './pod-targets.js';

export interface Evicted {
  evicted: string[];
  deleted: string[];
  warnings?: string[];
}

interface Drain {
  nodes: Mirror<Node>;
  pods: Mirror<Pod>;
  evictor: Evictor;
  /** The names of the pods that had to leave when the drain began. */
  firstPods: string[];
}

const PLAN_AGAIN_AFTER = 5 * SECOND;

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
    // Side by side, they share one search of the balancers. A mere warning is not worth failing for.
    const [unwaited] = await Promise.all([
      job.terminatesAt ? [] : findUnwaitedTargets(link, step, ours.node, atStart).catch(() => []),
      waitForPodTargets(link, step, job, ours),
    ]);
    return {
      evicted: all.filter((pod) => !deleted.includes(pod)),
      deleted: [...new Set(deleted)],
      warnings: unwaited.map(({ message }) => message),
    };
  });
}

function empty(link: ClusterLink, step: Step, job: NodeJob, { nodes, pods, evictor, firstPods }: Drain): Promise<void> {
  const { timeout } = job.policy.drain;
  const isTermination = job.terminatesAt !== undefined;
  const wasHereFirst = (pod: Pod) => firstPods.includes(nameOf(pod));
  let deadline = isTermination ? lastMoment(job) : Date.now() + timeout;
  let plannedAt = 0;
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
    const vital = isTermination || isTemporary(node) ? [] : tier.filter((pod) => isVital(pod) && !isDeleting(pod));
    if (vital.length > 0 && now - plannedAt > PLAN_AGAIN_AFTER) {
      await requireRoomFor(vital, link, job);
      plannedAt = now;
    }
    evictor.advance(tier, await link.view.pdbs.items());
    return `pods to leave: ${listSome(tier.map((pod) => evictor.describe(pod)))}`;
  });
}

/** The run cannot outlive these pods, and the node that the check had in mind for them may have gone since. */
async function requireRoomFor(vital: Pod[], link: ClusterLink, job: NodeJob): Promise<void> {
  const { reasons, staying } = await planTheRest(link, job, []);
  const temporal = reasons.find(({ code }) => code === 'temporal-no-room');
  if (temporal) throw new StandDownError(temporal);
  const [subject] = vital.filter((pod) => isAmong(pod, staying)).map(nameOf);
  if (subject === undefined) return;
  const message = `${subject}: no other node can run Slipway's own pod any more.`;
  const remedy = 'Try again: it moves if there is room by then, and stays through the reboot if not.';
  throw new StandDownError(reasonFor({ code: 'slipway-no-room', permanent: false }, { subject, message, remedy }));
}

/** What a drain that was cut short has done, by its record on the node. */
export async function evictedSoFar(link: ClusterLink, { node, mark }: Owned): Promise<Evicted | undefined> {
  if (!mark.drain) return undefined;
  const isUntouched = (pod: Pod) =>
    !isDeleting(pod) && Date.parse(pod.metadata.creationTimestamp) <= Date.parse(mark.deregisteredAt ?? mark.since);
  const untouched = (await listPodsOn(link.api, nameOf(node))).filter(isUntouched).map(nameOf);
  const deleted = [...new Set(mark.drain.deleted)];
  return { evicted: mark.drain.pods.filter((pod) => ![...untouched, ...deleted].includes(pod)), deleted };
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
