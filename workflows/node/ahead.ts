// A node that goes ahead of its turn leaves its balancers first, and is prepared while they drain.

import { condition } from '@temporalio/workflow';
import type { Millis } from '../../core/duration.js';
import type { Reason } from '../../core/reason.js';
import { activity } from '../activities.js';
import { causeOf, together } from '../scopes.js';
import { heldBack, requireDue } from './check.js';
import { noteResult, PURPOSES } from './record.js';
import type { NodeRun } from './run.js';

/** Stands for `prepare`, `deregister` and `wait-for-drain`. */
export async function drainAhead(node: NodeRun, need: Millis, prepare: () => Promise<void>): Promise<void> {
  const { job, record } = node;
  // A reset may have lost the signal, which is not sent twice.
  if (record.firstId && !node.hasTurn) throw heldBack(job.node, 'waits for another turn, as its workflow was reset');
  await requireDue(node);
  node.mayHavePlace = true;
  Object.assign(job, { wentAhead: true, need });
  job.uid = (await node.step('drain-ahead').catch((error) => stayIn(node, error))).uid;
  await together(
    () => activity('stayAhead', { summary: 'while its turn is near' })(job),
    async () => {
      const wait = await activity('wait-for-drain', { summary: PURPOSES['wait-for-drain'] })(job);
      noteResult(record, 'wait-for-drain', wait);
    },
    async () => {
      await condition(() => node.hasTurn || node.isHeldBack);
      if (node.isHeldBack) throw heldBack(job.node, 'goes back into its balancers, as its run starts no node for now');
      await prepare();
      node.enter('wait-for-drain');
    },
  );
}

/** What keeps it from going early must not cost it its turn. */
function stayIn({ job }: NodeRun, error: unknown): never {
  const { type, details } = causeOf(error);
  const reason = type === 'StandDown' ? (details as [Reason[]])[0][0] : undefined;
  if (reason?.code !== 'last-target') throw error;
  throw heldBack(job.node, `stays in its balancers until its turn, as ${reason.subject} has no other healthy target`);
}
