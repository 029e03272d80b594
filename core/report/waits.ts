// When a run waited, and for what, from the states that its workflows published one after another.
import type { Timestamp } from '../duration.js';
import type { ClusterStatus, RunState } from '../run/state.js';

export interface PastWait {
  kind: 'approval' | 'soak' | 'pause' | 'stopped' | 'calendar';
  on: string;
  stage?: string;
  cluster?: string;
  startedAt: Timestamp;
  /** Absent while it lasts. */
  finishedAt?: Timestamp;
}

export type Waiting = Omit<PastWait, 'startedAt' | 'finishedAt'>;

/** All that a workflow waited for from this moment on. */
export interface Reading {
  at: Timestamp;
  waiting: Waiting[];
}

export function waitingOfRun({ state, pause, stages }: RunState): Waiting[] {
  if (state === 'halted' || state === 'aborted') return [{ kind: 'stopped', on: `a retry, as the run had ${state}` }];
  const ofStages = stages.flatMap(({ name, state, wait }): Waiting[] =>
    wait ? [{ kind: state === 'soaking' ? 'soak' : 'approval', on: wait.on, stage: name }] : [],
  );
  return pause ? [{ kind: 'pause', on: pause.on }, ...ofStages] : ofStages;
}

export function waitingOfCluster(cluster: string, { wait }: ClusterStatus): Waiting[] {
  return wait ? [{ kind: 'calendar', on: wait.on, cluster }] : [];
}

/** A wait lasts from the first reading that has it to the first that does not. */
export function waitsIn(readings: Reading[]): PastWait[] {
  const waits: PastWait[] = [];
  let open = new Map<string, PastWait>();
  for (const { at, waiting } of readings) {
    const next = new Map<string, PastWait>();
    for (const each of waiting) {
      const key = JSON.stringify(each);
      const wait = open.get(key) ?? { ...each, startedAt: at };
      if (!open.delete(key)) waits.push(wait);
      next.set(key, wait);
    }
    for (const wait of open.values()) wait.finishedAt = at;
    open = next;
  }
  // A run that was never retried has ended, and waits for nothing.
  return waits.filter(({ kind, finishedAt }) => kind !== 'stopped' || finishedAt);
}
