import { condition } from '@temporalio/workflow';
import { timestamp } from '../../core/duration.js';
import type { RunRequest } from '../../core/run/request.js';
import { countsOf, type Retry, type RunState, type StageState } from '../../core/run/state.js';
import { count } from '../../core/text.js';
import { shielded } from '../scopes.js';
import { Rollout } from './run.js';
import { restartSoaksOnChange, soak } from './soak.js';
import { acceptOrders } from './steering.js';

/** Takes a fleet through its stages, in order. With `retry`, it goes on from where an ended run stood. */
export function rolloutWorkflow(request: RunRequest, retry?: Retry): Promise<RunState> {
  const run = new Rollout(request, retry);
  acceptOrders(run);
  restartSoaksOnChange(run);
  return shielded(
    () => run.stop('abort', 'Cancelled in Temporal.'),
    async () => {
      for (const stage of await run.begin()) {
        if (stage.state === 'done') continue;
        await awaitApproval(run, stage);
        await condition(() => run.isStopping || !run.isHeld(stage));
        if (run.isStopping) break;
        run.update(stage, { state: 'running' });
        await Promise.all(stage.clusters.map((cluster) => run.maintain(stage, cluster)));
        if (run.isStopping) break;
        await soak(run, stage);
      }
      return run.finish();
    },
  );
}

async function awaitApproval(run: Rollout, stage: StageState): Promise<void> {
  const isApproved = () => run.state.approvals.some((approval) => approval.stage === stage.name);
  const before = run.stagesBefore(stage).slice(-1);
  const { skipped } = countsOf(before);
  if (run.isStopping || isApproved() || !(stage.approval || skipped)) return;

  const why = skipped ? `, as stage ${before[0]?.name} skipped ${count(skipped, 'node')}` : '';
  const wait = {
    on: `approval of stage ${stage.name}${why}`,
    since: timestamp(),
    next: `slipway approve ${run.state.id}`,
  };
  run.update(stage, { state: 'awaiting-approval', wait });
  run.publisher.emit('run.awaiting-approval', `${run.state.id} waits for ${wait.on}. Next: ${wait.next}`);
  await condition(() => run.isStopping || isApproved());
  run.update(stage, { state: 'pending' });
}
