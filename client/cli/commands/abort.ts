import { requireSameClusters } from '../../binding.js';
import { isAttended, requireDurable } from '../../session.js';
import { bindingsOf, isOver } from '../../status.js';
import { EXIT, type ExitCode } from '../exit.js';
import { clustersOf, scopeOf, warnOfOtherRuns, withRun } from '../find-run.js';
import type { OrderOptions } from '../flags.js';
import { followRun } from '../follow.js';

/** Exits with 0 once the run has ended with every node put back, since that is what was asked for. */
export function abort(typed: string, options: OrderOptions): Promise<ExitCode> {
  return withRun(typed, options, async (session, run) => {
    const { slipway } = session;
    const { abort, status } = slipway.run(run.id);
    const needsWorker =
      !isOver(run) && !isAttended(run.request.fleet, clustersOf(run), { identities: bindingsOf(run) });
    if (needsWorker) {
      const scope = scopeOf(run, options);
      if (options.detach) requireDurable('--detach', scope);
      await requireSameClusters(run, scope);
      await warnOfOtherRuns(session, scope, run.id);
      // Told before there is a worker, or they would take their next step first.
      await slipway.steer.stopNodes(run, `Aborted by ${slipway.by.name}.`);
      await session.serve(scope);
    }
    await abort(options).catch(async (error) => {
      if (!needsWorker || !isOver(await status())) throw error;
    });
    const code = await followRun(session, run.id, { ...options, onInterrupt: needsWorker ? 'abort' : 'detach' });
    return code === EXIT.failed && (await status()).state === 'aborted' ? EXIT.done : code;
  });
}
