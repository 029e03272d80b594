// `action: replace`: a successor first, then the shared drain, and the old machine last.
import type { Successor } from '../../core/succession.js';
import { activity } from '../activities.js';
import { causeOf } from '../scopes.js';
import { check } from './check.js';
import { park, undo } from './endings.js';
import { describeWork } from './record.js';
import type { Ending, NodeRun } from './run.js';
import { tendHooks } from './terminate.js';

export async function replace(node: NodeRun): Promise<Ending> {
  let successor!: Successor;
  node.isLeaving = false;
  try {
    await node.unlessStopped(async () => {
      await check(node);
      const { revised, ...added } = await node.step('add-successor', node.input.due);
      successor = added;
      Object.assign(node.job, revised);
      await node.step('taint');
      if (node.job.remedies?.addReplicas.length) await node.step('add-replica');
      await node.drain(); // deregister, wait-for-drain, cordon, evict
      node.isLeaving = !node.isOvertaken;
      await node.step('remove');
    });
  } catch (error) {
    // Once the removal may have been asked for, the only safe way is forward.
    if (!(await mayHaveAsked(node, error))) return keepOldNode(node, error);
  }
  return seeOff(node, successor);
}

/** A retry or a reset goes on with a removal that has begun. Anything less is undone, and begins afresh. */
export async function resumeReplacement(node: NodeRun): Promise<Ending | undefined> {
  node.enter('check');
  const found = await activity('resumeRemoval')(node.job);
  const earlier = node.past?.replaced;
  if (!found && earlier) {
    Object.assign(node.record, earlier);
    return { outcome: 'done', message: `Replaced by ${earlier.replacedBy} in an earlier attempt.` };
  }
  if (!found) return undefined;
  node.job.uid = found.replaces;
  node.record.before ??= node.input.retry?.before;
  node.isLeaving = true;
  return seeOff(node, found);
}

async function mayHaveAsked(node: NodeRun, error: unknown): Promise<boolean> {
  causeOf(error);
  return node.isLeaving && activity('wasRemovalSent')(node.job);
}

async function keepOldNode(node: NodeRun, error: unknown): Promise<Ending> {
  node.isLeaving = false;
  if (node.isOvertaken)
    return { outcome: 'gone', message: `Overtaken by a termination. ${node.notices[0]?.description}` };
  const ending = await undo(node, error);
  // Every further successor would be as due as this one, so the run halts.
  const [{ code, severity } = {}] = ending.reasons ?? [];
  const isUnfixed = code === 'still-due' || (code === 'unjudged' && severity === 'dismissal');
  return isUnfixed ? { ...ending, outcome: 'failed' } : ending;
}

/** The platform may hold the machine for a lifecycle hook, and it is drained already. */
async function seeOff(node: NodeRun, successor: Successor): Promise<Ending> {
  const hooks = tendHooks(node, () => true);
  try {
    await node.step('verify-removal');
  } catch (error) {
    await hooks.finish();
    return park(node, 'quarantined', error);
  }
  const ending = await handOver(node, successor);
  await hooks.finish();
  return ending;
}

async function handOver(node: NodeRun, successor: Successor): Promise<Ending> {
  const { record, job } = node;
  Object.assign(record, { replacedBy: successor.name, after: successor.boot });
  const replaced = `Replaced by ${successor.name}.`;
  try {
    await node.step('hand-over', successor);
  } catch (error) {
    const { message } = causeOf(error);
    await activity('park')(job, 'failed').catch(causeOf);
    const left = `${job.node} keeps its place in the budget until slipway retry, release or recover.`;
    return { outcome: 'failed', message: `${replaced} ${message} ${left}` };
  }
  return {
    outcome: 'done',
    message: [replaced, record.balancerWait && describeWork(record)].filter(Boolean).join(' '),
  };
}
