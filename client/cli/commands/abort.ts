import { orderFor } from '../../order.js';
import { isOver } from '../../status.js';
import { EXIT, type ExitCode } from '../exit.js';
import { clustersOf, scopeOf, withRun } from '../find-run.js';
import { followRun } from '../follow.js';
import type { OrderOptions } from '../options.js';
import { warnOfOtherRuns } from '../other-runs.js';
import { isAttended, requireDurable } from '../session.js';

/** Exits with 0 once the run has ended with every node put back, since that is what was asked for. */
export function abort(typed: string, options: OrderOptions): Promise<ExitCode> {
  return withRun(typed, options, async (session, run) => {
    const { steer, runs } = session.slipway;
    const order = orderFor(options);
    const needsWorker = !isOver(run) && !isAttended(run.request.fleet, clustersOf(run));
    if (needsWorker) {
      const scope = scopeOf(run, options);
      if (options.detach) requireDurable('--detach', scope);
      await warnOfOtherRuns(session, scope, run.id);
      // Told before there is a worker, or they would take their next step first.
      await steer.stopNodes(run, `Aborted by ${order.by.name}.`);
      await session.serve(scope);
    }
    await steer.abort(run.id, order).catch(async (error) => {
      if (!needsWorker || !isOver(await runs.status(run.id))) throw error;
    });
    const code = await followRun(session, run.id, { ...options, onInterrupt: needsWorker ? 'abort' : 'detach' });
    return code === EXIT.failed && (await runs.status(run.id)).state === 'aborted' ? EXIT.done : code;
  });
}
