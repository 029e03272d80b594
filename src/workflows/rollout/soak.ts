import { condition, isCancellation, setHandler } from '@temporalio/workflow';
import { type Millis, timestamp } from '../../core/duration.js';
import { clusterQueue } from '../../core/run/names.js';
import { disturb } from '../../core/run/reopen.js';
import { countsOf, type StageState } from '../../core/run/state.js';
import { activity } from '../activities.js';
import { outsideChangeSignal } from '../messages.js';
import { causeOf, dropWhen } from '../scopes.js';
import type { Rollout } from './run.js';

/**
 * Watches the stage's gates for its soak time, and at least once before a later stage. The clock stops in a pause, and
 * while no worker is there to watch.
 */
export async function soak(run: Rollout, stage: StageState): Promise<void> {
  const { skipped: _, ...counts } = countsOf([stage]);
  const worked = Object.values(counts).reduce((sum, amount) => sum + amount, 0);
  let left = worked > (stage.soaked ?? 0) || stage.disturbance ? stage.soak : 0;
  let hasPassed = stage === run.state.stages.at(-1) && left === 0;

  while (!hasPassed && !run.isStopping) {
    const { disturbance } = stage;
    const until = Date.now() + left;
    const on = `the soak of stage ${stage.name}${disturbance ? `, restarted by ${disturbance.what}` : ''}`;
    run.update(stage, {
      state: 'soaking',
      wait: { on, since: timestamp(), until: timestamp(until), next: 'Nothing; it ends by itself.' },
    });

    let unwatched: Millis | undefined;
    const isInterrupted = () =>
      run.isStopping || run.state.pause !== undefined || stage.disturbance !== disturbance || unwatched !== undefined;
    const watchOne = async (cluster: string) => {
      const gap = await watch(run, stage, cluster, until);
      unwatched ??= gap;
    };
    await dropWhen(isInterrupted, () => Promise.all(stage.clusters.map(watchOne)));
    hasPassed = !isInterrupted();
    left = Math.max(0, until + (unwatched ?? 0) - Date.now());
    if (run.state.pause) run.update(stage, { state: 'soaking' });
    await condition(() => run.isStopping || !run.state.pause);
    if (stage.disturbance !== disturbance) left = stage.soak;
  }
  if (!hasPassed) return;
  Object.assign(stage, { soaked: worked, disturbance: undefined });
  run.update(stage, { state: 'done' });
}

/** A change that Slipway did not make voids what a stage has shown. It soaks again, and later stages wait. */
export function restartSoaksOnChange(run: Rollout): void {
  setHandler(outsideChangeSignal, (change) => {
    if (run.state.finishedAt) return;
    const stage = disturb(run.state.stages, change);
    if (stage?.state === 'done' && !run.isStopping) run.publisher.errands.add(() => soak(run, stage));
  });
}

/** Returns the time for which nobody watched, if the watch was broken off. */
async function watch(run: Rollout, stage: StageState, cluster: string, until: number): Promise<Millis | undefined> {
  const outcome = stage.outcomes[cluster];
  if (!outcome) return undefined;
  const options = { taskQueue: clusterQueue(run.state.request.fleet, cluster), summary: `soak ${cluster}` };
  try {
    outcome.baseline ??= await activity('healthBaseline', options)();
    const { failure, unwatched } = await activity('watchSoak', options)(outcome.baseline, timestamp(until));
    if (failure) run.pause(`${cluster}: A health gate fails: ${failure}.`);
    return unwatched;
  } catch (error) {
    if (isCancellation(error)) throw error;
    run.pause(`${cluster}: Its health cannot be checked. ${causeOf(error).message}`);
    return undefined;
  }
}
