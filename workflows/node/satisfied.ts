import { activity } from '../activities.js';
import { dropWhen } from '../scopes.js';
import { findUnfixed } from './due.js';
import type { Ending, NodeRun } from './run.js';

/** The ending of a node that another run has maintained, in the same way, since this one was asked for. */
export async function alreadyMaintained(node: NodeRun): Promise<Ending | undefined> {
  const { requestedAt: since, identity, work } = node.record;
  if (!since || !work) return undefined;
  const earlier = await dropWhen(
    () => node.stop !== undefined,
    () => activity('findSatisfying', { summary: 'maintained meanwhile?' })(node.job, { since, identity, work }),
  );
  if (node.stop) return { outcome: node.stop.outcome, message: node.stop.why };
  // The same steps are not the same work if they have left the node due.
  if (!earlier || (await findUnfixed(node))) return undefined;
  node.record.satisfiedBy = earlier.run;
  const message = `Not rebooted again: ${earlier.run} finished the same work at ${earlier.finishedAt}, after this was asked for.`;
  return { outcome: 'done', message };
}
