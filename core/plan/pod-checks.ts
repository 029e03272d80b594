// The rules that look at each pod alone. No remedy overrides a blocker from here.

import { groupBy } from '../collections.js';
import { formatDuration, type Millis, parseDuration, SECOND, timestamp } from '../duration.js';
import type { Pod } from '../objects/kinds.js';
import { DO_NOT_DISRUPT_ANNOTATION, isDeleting } from '../objects/nodes.js';
import { controllerOf } from '../objects/pods.js';
import { SAFE_TO_EVICT_ANNOTATION } from '../objects/slim.js';
import { type Reason, severityOf } from '../reason.js';
import type { Cluster } from './cluster.js';
import type { NodeFacts } from './model.js';
import { type Finding, perWorkload, podNames } from './reason.js';

/** `cause` goes on from "pod web-1 ". */
type Check = (pod: Pod, facts: Pick<NodeFacts, 'policy' | 'now'>) => Finding | undefined;

/** The Job controller takes this one off as soon as the pod has stopped. */
const JOB_FINALIZER = 'batch.kubernetes.io/job-tracking';
const DEFAULT_GRACE_SECONDS = 30;

/** `most` is `drain.gracePeriod`. A pod gets a second even so, as none would delete it while it still runs. */
export function graceOf({ spec }: Pod, most: Millis = Infinity): Millis {
  const own = spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  return Math.min(own, Math.max(1, Math.floor(most / SECOND))) * SECOND;
}

export function asksForLongGrace(pod: Pod, most?: Millis): boolean {
  return graceOf(pod, most) > DEFAULT_GRACE_SECONDS * SECOND;
}

const unmanaged: Check = (pod, { policy }) => {
  if (controllerOf(pod) || isDeleting(pod)) return undefined;
  const finding = { code: 'unmanaged-pod', cause: 'would be lost, as no controller recreates it.' } as const;
  if (policy.drain.allowUnmanagedPods)
    return { ...finding, severity: 'warning', remedy: 'policy.drain.allowUnmanagedPods allows that.' };
  return { ...finding, remedy: 'Move or delete it yourself, or set policy.drain.allowUnmanagedPods.', permanent: true };
};

export const doNotDisrupt = (pod: Pod, { now }: Pick<NodeFacts, 'now'>): Finding | undefined => {
  const { annotations, creationTimestamp } = pod.metadata;
  if (!annotations || isDeleting(pod)) return undefined;
  const protect = (by: string) => ({
    code: 'do-not-disrupt' as const,
    cause: `must not be disrupted, by ${by}.`,
    remedy: 'Have its owner remove the annotation, or try again when the pod has finished.',
    permanent: controllerOf(pod)?.kind !== 'Job',
  });
  const value = annotations[DO_NOT_DISRUPT_ANNOTATION] ?? '';
  if (annotations[SAFE_TO_EVICT_ANNOTATION] === 'false') return protect(`${SAFE_TO_EVICT_ANNOTATION}=false`);
  if (value === 'true') return protect(DO_NOT_DISRUPT_ANNOTATION);

  // A duration counts from the pod's start.
  const duration = parseDuration(value);
  const until = new Date(Date.parse(pod.status?.startTime ?? creationTimestamp) + (duration ?? 0)).getTime();
  if (!duration || until <= now) return undefined;
  if (Number.isNaN(until)) return protect(DO_NOT_DISRUPT_ANNOTATION);
  const remedy = `Try again after ${timestamp(until)}.`;
  return { ...protect(`${DO_NOT_DISRUPT_ANNOTATION}=${value}`), remedy, permanent: false };
};

const finalizer: Check = ({ metadata: { finalizers, deletionTimestamp } }, { now }) => {
  const names = finalizers?.filter((name) => name !== JOB_FINALIZER).join(', ');
  if (!names) return undefined;
  const remedy = 'Check the controller that owns the finalizer. Slipway never removes one.';
  // The timestamp is the end of the grace period, so a pod that is still shutting down is not late.
  if (deletionTimestamp === undefined || Date.parse(deletionTimestamp) > now) {
    return { code: 'finalizer', cause: `cannot go until the finalizer ${names} is lifted.`, remedy };
  }
  return {
    code: 'stuck-terminating',
    cause: `cannot finish terminating, held by the finalizer ${names}.`,
    remedy,
    permanent: false,
  };
};

const longGrace: Check = (pod, { policy }) => {
  const grace = graceOf(pod, policy.drain.gracePeriod);
  if (grace <= policy.drain.timeout) return undefined;
  return {
    code: 'long-grace-period',
    cause: `may take ${formatDuration(grace)} to stop, longer than drain.timeout (${formatDuration(policy.drain.timeout)}).`,
    remedy: 'The drain waits for it; allow for that in the window.',
  };
};

const emptyDir: Check = (pod) => {
  const names = pod.spec.volumes?.flatMap((volume) => (volume.emptyDir ? [volume.name] : [])).join(', ');
  if (!names || isDeleting(pod)) return undefined;
  return {
    code: 'empty-dir',
    cause: `will lose the data in emptyDir ${names}.`,
    remedy: 'Copy out first whatever matters.',
  };
};

const CHECKS: Check[] = [unmanaged, doNotDisrupt, finalizer, longGrace, emptyDir];

/** Why this pod must not be evicted now, if so. */
export function protectionOf(pod: Pod, facts: Pick<NodeFacts, 'policy' | 'now'>): string | undefined {
  const blocker = [unmanaged(pod, facts), doNotDisrupt(pod, facts)].find(
    (found) => found && severityOf(found) === 'blocker',
  );
  return blocker && `it ${blocker.cause.replace(/\.$/, '')}`;
}

export function checkPods(pods: Pod[], cluster: Cluster, facts: NodeFacts): { blockers: Reason[]; warnings: Reason[] } {
  const reasons = CHECKS.flatMap((check) => {
    const found = pods.map((pod) => ({ pod, finding: check(pod, facts) }));
    return [...groupBy(found, ({ finding }) => finding && finding.cause + finding.remedy).values()].flatMap((alike) => {
      const finding = alike[0]?.finding;
      const affected = alike.map(({ pod }) => pod);
      if (!finding) return [];
      return perWorkload(affected, cluster, (own) => ({ ...finding, cause: `${podNames(own)} ${finding.cause}` }));
    });
  });
  return {
    blockers: reasons.filter(({ severity }) => severity === 'blocker'),
    warnings: reasons.filter(({ severity }) => severity === 'warning'),
  };
}
