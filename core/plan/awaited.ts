// The pods that a node's turn waits for: those that the policy names, and those whose eviction would fail a Job for good.
import type { Policy } from '../fleet/model.js';
import type { Job, Pod } from '../objects/kinds.js';
import { isDeleting } from '../objects/nodes.js';
import { controllerOf, isFinished } from '../objects/pods.js';
import { matchesSelector, parseSelector } from '../objects/selectors.js';
import { INDEX_FAILURES_ANNOTATION } from '../objects/slim.js';
import type { Reason } from '../reason.js';
import type { Cluster } from './cluster.js';
import { perWorkload, podNames } from './reason.js';

export interface Awaited {
  code: 'job-running' | 'pod-awaited';
  /** A clause about the pod. */
  why: string;
}

const DEFAULT_BACKOFF_LIMIT = 6;
/** By SIGKILL and by SIGTERM. */
const EVICTED_EXIT_CODES = [137, 143];

/** `pods` are one node's, since those of one Job add up against its limit. */
export function awaitedAmong(pods: Pod[], jobs: Job[] | undefined, { drain }: Policy): Map<Pod, Awaited> {
  // The stored policy of an earlier release has no such list.
  const selectors = (drain.waitForPods ?? []).map((text) => ({ text, selector: parseSelector(text) }));
  const running = pods.filter((pod) => !isFinished(pod) && !isDeleting(pod));
  const awaited = new Map<Pod, Awaited>();
  for (const pod of running) {
    const named = selectors.find(({ selector }) => matchesSelector(selector, pod.metadata.labels));
    const job = isOfAJob(pod) ? jobs?.find(({ metadata }) => metadata.uid === controllerOf(pod)?.uid) : undefined;
    const limit = job && fatalLimit(job, pod, running);
    if (named) awaited.set(pod, { code: 'pod-awaited', why: `policy.drain.waitForPods has ${named.text}` });
    else if (limit)
      awaited.set(pod, { code: 'job-running', why: `an eviction would fail the Job for good (${limit})` });
  }
  return awaited;
}

export function describeAwaited(awaited: Map<Pod, Awaited>, cluster: Cluster): Reason[] {
  return perWorkload([...awaited.keys()], cluster, (pods) => {
    const { code, why } = awaited.get(pods[0] as Pod) as Awaited;
    return {
      code,
      cause: `the node's turn waits for ${podNames(pods)} to end, as ${why}.`,
      remedy: 'The node is skipped after drain.timeout. Raise that, or delete the pod yourself.',
    };
  });
}

export function isOfAJob(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'Job' && !isFinished(pod);
}

/** The setting by which the Job would fail. */
function fatalLimit(job: Job, pod: Pod, neighbours: Pod[]): string | undefined {
  const { backoffLimit = DEFAULT_BACKOFF_LIMIT, backoffLimitPerIndex } = job.spec;
  const action = actionOnEviction(job);
  if (action === 'Ignore') return undefined;
  if (action !== 'Count') return `podFailurePolicy: ${action}`;
  const ofIndex = Number(pod.metadata.annotations?.[INDEX_FAILURES_ANNOTATION] ?? 0);
  if (ofIndex >= (backoffLimitPerIndex ?? Infinity)) return `backoffLimitPerIndex: ${backoffLimitPerIndex}`;
  const evicted = neighbours.filter((other) => controllerOf(other)?.uid === job.metadata.uid).length;
  return (job.status?.failed ?? 0) + evicted > backoffLimit ? `backoffLimit: ${backoffLimit}` : undefined;
}

/** The first rule that matches decides. An exit code is only likely, so it may doom the Job but never spares it. */
function actionOnEviction({ spec }: Job): string {
  const rule = spec.podFailurePolicy?.rules.find(({ action, onPodConditions, onExitCodes }) =>
    onExitCodes
      ? action !== 'Ignore' &&
        EVICTED_EXIT_CODES.some((code) => onExitCodes.values.includes(code) === (onExitCodes.operator === 'In'))
      : onPodConditions?.some(({ type, status = 'True' }) => type === 'DisruptionTarget' && status === 'True'),
  );
  return rule?.action ?? 'Count';
}
