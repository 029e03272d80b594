// A workflow that is reset, or whose cluster's or run's is, must not do again what has been done.
import { patched, workflowInfo } from '@temporalio/workflow';
import { activity } from '../activities.js';
import { causeOf, dropWhen, isReset } from '../scopes.js';
import type { Ending, NodeRun } from './run.js';

/** Runs `work` in the light of what the run has already done to the node, and again from the top after a reset. */
export async function despiteResets(
  node: NodeRun,
  work: () => Promise<Ending | undefined>,
): Promise<Ending | undefined> {
  const { firstExecutionRunId, continuedFromExecutionRunId } = workflowInfo();
  let asks = patched('recalls-earlier-attempts');
  if (!asks && !continuedFromExecutionRunId) node.job.execution = firstExecutionRunId;
  for (; ; asks = true) {
    try {
      if (!asks) return await work();
      return (await recall(node)) ?? (await work());
    } catch (error) {
      if (!isReset(error)) throw error;
    }
  }
}

/** Returns the ending, if nothing is left to do. */
async function recall(node: NodeRun): Promise<Ending | undefined> {
  const { job, input, record } = node;
  const asked = { mode: input.mode, firstId: workflowInfo().firstExecutionRunId };
  job.execution = undefined;
  const past = await dropWhen(
    () => node.isOvertaken,
    () => activity('recall', { summary: 'done before?' })(job, asked),
  ).catch((error) => causeOf(error).message);
  if (!past) return undefined;
  if (typeof past === 'string')
    return { outcome: 'failed', message: `Temporal cannot tell what this run has done to the node before. ${past}` };
  const { execution, concluded, interrupted, needsMore } = past;
  Object.assign(job, { execution, needsMore });
  node.past = past;
  if (interrupted) input.retry = { before: interrupted.before };
  if (!concluded) return undefined;

  const { outcome, finishedAt, before, after } = concluded;
  const message = `Not done again after a reset: it ended ${outcome} at ${finishedAt}.`;
  // Whatever else it was then, it may no longer be.
  if (outcome !== 'done' || input.mode === 'release') return { outcome: 'skipped', message };
  Object.assign(record, { before, after });
  return { outcome, message };
}
