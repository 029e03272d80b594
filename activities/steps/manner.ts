// The two manners of a drain: with care, and in a hurry for a machine that is going anyway.

import { isAmong, isInGracePeriod, nextTier } from '../../core/drain.js';
import { MINUTE, SECOND } from '../../core/duration.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isDeleting, isTemporary } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import { isVital } from '../../core/plan/vital.js';
import { reasonFor } from '../../core/reason.js';
import { lastMoment, type NodeJob, StandDownError } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';
import { planTheRest } from './check.js';
import { type Withhold, withholder } from './withhold.js';

export interface Manner {
  deadline(): number;
  /** What the operator can do while it waits. */
  next: string;
  /** Which of the pods that are left to ask now. It throws where the drain must not go on. */
  choose(node: Node, left: Pod[]): Promise<Pod[]>;
  withhold: Withhold;
  /** Whether it heeds a pod's wish not to be disrupted and other drains' turns, and fails on a pod that cannot leave. */
  hasScruples: boolean;
}

const PLAN_AGAIN_AFTER = 5 * SECOND;

export function withCare(link: Kube, job: NodeJob, wasHereFirst: (pod: Pod) => boolean): Manner {
  const { timeout } = job.policy.drain;
  let deadline = Date.now() + timeout;
  let plannedAt = 0;
  return {
    deadline: () => deadline,
    next: 'Run slipway plan to see what holds them, or raise policy.drain.timeout.',
    hasScruples: true,
    withhold: withholder(link, job),
    async choose(node, left) {
      const now = Date.now();
      // A pod that takes its full grace period is not a stall. Latecomers get no such patience, or it might never end.
      if (left.some((pod) => wasHereFirst(pod) && isInGracePeriod(pod, now)))
        deadline = Math.max(deadline, now + Math.min(timeout, MINUTE));
      const tier = nextTier(left, job.remedies?.acceptDowntime);
      const vital = isTemporary(node)
        ? []
        : tier.filter((pod) => (isVital(pod) || isAmong(pod, job.needed)) && !isDeleting(pod));
      if (vital.length > 0 && now - plannedAt > PLAN_AGAIN_AFTER) {
        await requireRoomFor(vital, link, job);
        plannedAt = now;
      }
      return tier;
    },
  };
}

export function inAHurry(job: NodeJob): Manner {
  const deadline = lastMoment(job);
  return {
    deadline: () => deadline,
    next: 'They go with the machine.',
    hasScruples: false,
    withhold: async () => new Map(),
    // One stuck pod must not cost the later tiers their orderly exit.
    choose: async (_, left) => (deadline - Date.now() < MINUTE ? left : nextTier(left, undefined)),
  };
}

/** The run cannot outlive these pods, and the node that the check had in mind for them may have gone since. */
async function requireRoomFor(vital: Pod[], link: Kube, job: NodeJob): Promise<void> {
  const { reasons, staying } = await planTheRest(link, job, []);
  const lost = reasons.find(({ code }) => code === 'temporal-no-room' || code === 'undo-needs-pod');
  if (lost) throw new StandDownError(lost);
  const [subject] = vital.filter((pod) => isAmong(pod, staying)).map(nameOf);
  if (subject === undefined) return;
  const message = `${subject}: no other node can run this pod any more, and the run needs it.`;
  const remedy = 'Try again: it moves if there is room by then, and stays through the reboot if not.';
  throw new StandDownError(reasonFor({ code: 'slipway-no-room', permanent: false }, { subject, message, remedy }));
}
