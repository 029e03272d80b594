// Done means fixed: the reasons for which a node was chosen must hold when its turn comes, and not afterwards.
import { describeReason, type Reason, reasonFor } from '../../core/reason.js';
import type { Persisting } from '../../core/selection.js';
import { activity } from '../activities.js';
import { causeOf } from '../scopes.js';
import type { Ending, NodeRun } from './run.js';

/** Why the node is not to be touched after all, if so. */
export async function findNotDue(node: NodeRun): Promise<Reason | undefined> {
  const { due, node: subject } = node.input;
  // A hook that has not succeeded has not run, whatever somebody else's reboot has done for the node since.
  if (!due || node.past?.hookFailed) return undefined;
  node.enter('check');
  const { verdict, boot } = await activity('judge', { summary: 'is it still due?' })(node.job, due.reasons);
  node.record.before = boot;
  if (verdict === false) {
    const message = `${subject} was no longer due when its turn came, so it was left alone.`;
    return reasonFor({ code: 'not-due' }, { subject, message, remedy: '' });
  }
  if (verdict === true || due.despiteDoubt) return undefined;
  const words = { subject, message: `${subject} was due when the run began. ${verdict.why}`, remedy: '' };
  return reasonFor({ code: 'unjudged', permanent: false }, words);
}

/** After a reboot: why the node does not count as fixed, if it does not. */
export async function findUnfixed(node: NodeRun): Promise<Reason | undefined> {
  const { due, node: subject, mandate } = node.input;
  if (!due) return undefined;
  const { persisting, doubts } = await activity('judgeResult', { summary: 'is it fixed?' })(
    node.job,
    due.reasons,
  ).catch((error): Persisting => ({ persisting: [], doubts: [causeOf(error).message] }));
  const retry = `slipway retry ${mandate.run}`;
  if (persisting.length > 0) {
    const message = `${subject} came back well from its reboot, but is still due: ${persisting.join(', and ')}.`;
    const remedy = `Check that the patch is installed, and is what the node boots. Then ${retry} maintains it afresh.`;
    return reasonFor({ code: 'still-due' }, { subject, message, remedy });
  }
  if (doubts.length === 0) return undefined;
  const message = `${subject} came back well from its reboot, but may still be due. ${doubts.join(' ')}`;
  if (!due.despiteDoubt) {
    return reasonFor(
      { code: 'unjudged', severity: 'dismissal' },
      { subject, message, remedy: `Then ${retry} asks again.` },
    );
  }
  node.record.warnings.push(message);
  return undefined;
}

/** A node that is not fixed has failed, which halts the run before more reboots are wasted. */
export function unlessUnfixed(ending: Ending, unfixed: Reason | undefined): Ending {
  if (!unfixed || ending.outcome !== 'done') return ending;
  return { outcome: 'failed', message: `${describeReason(unfixed)} It is back in service.`, reasons: [unfixed] };
}
