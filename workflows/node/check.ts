// How a node's work begins: with a plan and a place, or from what an earlier attempt left.

import { ApplicationFailure } from '@temporalio/workflow';
import type { Checked } from '../../activities/steps/check.js';
import type { Resumption } from '../../activities/steps/ownership.js';
import type { Millis } from '../../core/duration.js';
import type { Remedies } from '../../core/plan/model.js';
import { describeReason, heldBackReason, type Reason } from '../../core/reason.js';
import { activity } from '../activities.js';
import { dropWhen } from '../scopes.js';
import { findNotDue, findUnfixed } from './due.js';
import { noteResumption } from './record.js';
import { retireTemporary } from './retire.js';
import type { NodeRun } from './run.js';

const A_PLACE = 'a place in the budget';

/** Plans, waits for a place in the budget, and plans again if anything has happened meanwhile. */
export async function check(node: NodeRun): Promise<Remedies> {
  const { job, record } = node;
  const planned = await inLine(node, async (first) => {
    const { before } = record;
    if (first.hasPlace || (await activity('takePlace', { summary: A_PLACE })(job, first.basis))) return first.plan;
    const latest = await plan(node);
    // Somebody has rebooted it during the wait.
    if (record.before?.bootId !== before?.bootId) await requireDue(node);
    return latest.plan;
  });
  const { remedies, staying, needed } = planned;
  Object.assign(job, { remedies, staying, needed });
  const message = `Maintenance of ${job.node} begins, asked by ${record.requestedBy.name} in ${record.run}.`;
  node.publisher.emit('node.started', message);
  return remedies;
}

/** Takes a place, unless the node has to wait and may leave its balancers meanwhile. Then it gives the room that it needs. */
export function placeOrLead(node: NodeRun): Promise<Millis | undefined> {
  return inLine(node, () => activity('placeOrLead', { summary: A_PLACE })(node.job));
}

/** Only a node that is due and ready waits for a place, and only while its run starts nodes. */
async function inLine<T>(node: NodeRun, wait: (first: Checked) => Promise<T>): Promise<T> {
  const result = await dropWhen(
    () => node.isHeldBack,
    async () => {
      await requireDue(node);
      const first = await plan(node);
      node.mayHavePlace = true;
      node.show('check', `It waits for ${A_PLACE}; the pending activity says behind which nodes.`);
      return wait(first);
    },
  );
  if (node.isHeldBack) throw heldBack(node.job.node, 'had not begun when its run stopped starting nodes');
  return result as T;
}

export async function resume(node: NodeRun): Promise<Resumption['from']> {
  node.enter('check');
  const { before, isOut, reboot } = node.input.retry ?? {};
  const { uid, boot, unfinished, ...found } = await activity('resume')(node.job, before);
  node.job.uid = uid;
  // Somebody else's reboot and release finish the work only if they have fixed the node.
  const isInVain = found.from === 'finished' && (reboot || (await findUnfixed(node)));
  const from = isInVain ? 'check' : found.from;
  if (unfinished) {
    // Its mark shows no intent to reboot, whatever step its record ends in.
    if (node.past?.interrupted) node.past.interrupted.mayHaveSent = false;
    // The earlier attempt's undo is finished in its own name, so that this one can begin from nothing.
    const earlier = { ...node.job, owner: unfinished };
    await retireTemporary(earlier, 'undo', await activity('restore')(earlier, 'undo'));
  }
  noteResumption(node.record, { from, boot }, before);
  // It was let past the calendar and the gates only because it was thought to be out of service.
  if (from === 'check' && isOut) throw heldBack(node.job.node, 'is in service again, and starts afresh');
  return from;
}

export async function requireDue(node: NodeRun): Promise<void> {
  const reason = await findNotDue(node);
  if (reason) throw standDown([reason]);
}

async function plan(node: NodeRun): Promise<Checked> {
  const checked = await node.step('check');
  node.job.uid = checked.uid;
  if (checked.plan.verdict === 'ready') return checked;
  throw standDown(checked.plan.reasons);
}

function standDown(reasons: Reason[]): ApplicationFailure {
  return ApplicationFailure.nonRetryable(reasons.map(describeReason).join(' '), 'StandDown', reasons);
}

export function heldBack(subject: string, why: string): ApplicationFailure {
  return standDown([heldBackReason(subject, `${why}.`)]);
}
