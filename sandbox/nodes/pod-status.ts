// What a kubelet tells the API server about a pod.
import { timestamp } from '../../core/duration.js';
import type { Pod } from '../../core/objects/kinds.js';
import { isReady } from '../../core/objects/nodes.js';

export type PodState = 'ready' | 'unready' | 'crashing' | 'Succeeded' | 'Failed';

export interface PodReport {
  state: PodState;
  restarts: number;
  podIP: string;
  hostIP: string;
}

/** Whether the API server already has this report. */
export function shows(pod: Pod, { state, restarts }: PodReport): boolean {
  const container = pod.status?.containerStatuses?.[0];
  return (
    pod.status?.phase === phaseOf(state) &&
    isReady(pod) === (state === 'ready') &&
    container?.restartCount === restarts &&
    (container.state?.waiting !== undefined) === (state === 'crashing')
  );
}

export function podStatus(pod: Pod, { state, restarts, podIP, hostIP }: PodReport): object {
  const now = timestamp();
  const ready = state === 'ready';
  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: now,
  });
  return {
    phase: phaseOf(state),
    hostIP,
    podIP,
    podIPs: [{ ip: podIP }],
    startTime: pod.status?.startTime ?? now,
    conditions: [condition('Initialized', true), condition('ContainersReady', ready), condition('Ready', ready)],
    containerStatuses: pod.spec.containers.map(({ name, image }) => ({
      name,
      image,
      ready,
      restartCount: restarts,
      state: containerState(state, now),
    })),
  };
}

function phaseOf(state: PodState): string {
  return state === 'Succeeded' || state === 'Failed' ? state : 'Running';
}

function containerState(state: PodState, now: string): object {
  if (state === 'crashing') return { waiting: { reason: 'CrashLoopBackOff' } };
  if (state === 'Succeeded') return { terminated: { exitCode: 0, reason: 'Completed', finishedAt: now } };
  if (state === 'Failed') return { terminated: { exitCode: 1, reason: 'Error', finishedAt: now } };
  return { running: { startedAt: now } };
}
