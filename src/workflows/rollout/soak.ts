import { condition, isCancellation, setHandler } from '@temporalio/workflow';
import { timestamp } from '../../core/duration.js';
import { clusterQueue } from '../../core/run/names.js';
import { countsOf, type StageState } from '../../core/run/state.js';
import { activity } from '../activities.js';
import { outsideChangeSignal } from '../messages.js';
import { causeOf, dropWhen } from '../scopes.js';
import type { Rollout } from './run.js';

/** Watches the stage's gates for its soak time, and at least once before a later stage. A pause stops the clock. */
export async function soak(run: Rollout, stage: StageState): Promise<void> {
  const isLast = stage === run.state.stages.at(-1);
  const hasWorked = Object.keys(countsOf([stage])).some((outcome) => outcome !== 'skipped');
  let left = hasWorked || stage.disturbance ? stage.soak : 0;
  let hasPassed = isLast && left === 0;

  while (!hasPassed && !run.isStopping) {
    const { disturbance } = stage;
    const until = Date.now() + left;
    const on = `the soak of stage ${stage.name}${disturbance ? `, restarted by ${disturbance.what}` : ''}`;
    run.update(stage, {
      state: 'soaking',
      wait: { on, since: timestamp(), until: timestamp(until), next: 'Nothing; it ends by itself.' },
    });

    const isInterrupted = () => run.isStopping || run.state.pause !== undefined || stage.disturbance !== disturbance;
    await dropWhen(isInterrupted, () =>
      Promise.all(stage.clusters.map((cluster) => watch(run, stage, cluster, until))),
    );
    hasPassed = !isInterrupted();
    left = Math.max(0, until - Date.now());
    if (run.state.pause) run.update(stage, { state: 'soaking' });
    await condition(() => run.isStopping || !run.state.pause);
    if (stage.disturbance !== disturbance) left = stage.soak;
  }
  if (hasPassed) run.update(stage, { state: 'done' });
}

/** A change that Slipway did not make voids what a stage has shown. It soaks again, and later stages wait. */
export function restartSoaksOnChange(run: Rollout): void {
  setHandler(outsideChangeSignal, ({ cluster, what }) => {
    const { stages } = run.state;
    const stage = stages.find(({ clusters }) => clusters.includes(cluster));
    if (!stage || stage.soak === 0 || run.isStopping || run.state.finishedAt) return;
    if (stage.state !== 'soaking' && (stage.state !== 'done' || stage === stages.at(-1))) return;
    stage.disturbance = { what: `an outside change in ${cluster} (${what})`, at: timestamp() };
    if (stage.state === 'done') run.publisher.errands.add(() => soak(run, stage));
  });
}

async function watch(run: Rollout, stage: StageState, cluster: string, until: number): Promise<void> {
  const outcome = stage.outcomes[cluster];
  if (!outcome) return;
  const options = { taskQueue: clusterQueue(run.state.request.fleet, cluster), summary: `soak ${cluster}` };
  try {
    outcome.baseline ??= await activity('healthBaseline', options)();
    const failure = await activity('watchHealth', options)({ baseline: outcome.baseline, until: timestamp(until) });
    if (failure) run.pause(`${cluster}: A health gate fails: ${failure}.`);
  } catch (error) {
    if (isCancellation(error)) throw error;
    run.pause(`${cluster}: Its health cannot be checked. ${causeOf(error).message}`);
  }
}
