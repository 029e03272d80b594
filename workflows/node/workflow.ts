import { patched } from '@temporalio/workflow';
import type { NodeInput, NodeRecord } from '../../core/run/node.js';
import { activity } from '../activities.js';
import { drainAhead } from './ahead.js';
import { check, placeOrLead } from './check.js';
import { findUnfixed, unlessUnfixed } from './due.js';
import { mayHaveSentReboot, park, restore, undo } from './endings.js';
import { runHooks } from './hooks.js';
import { type Action, perform } from './perform.js';
import { despiteResets } from './recall.js';
import { replace } from './replace.js';
import { retry } from './retry.js';
import type { Ending, NodeRun } from './run.js';
import { alreadyMaintained } from './satisfied.js';
import { terminate } from './terminate.js';

/** Takes one node out of service and puts it back. */
export function nodeWorkflow(input: NodeInput): Promise<NodeRecord> {
  const action: Action = { reboot, hold, replace, release, terminate }[input.mode];
  const parts = { patchAndReboot, bringBack, finish };
  return perform(input, (node) => despiteResets(node, () => (input.retry ? retry(node, action, parts) : action(node))));
}

async function reboot(node: NodeRun): Promise<Ending> {
  const satisfied = await alreadyMaintained(node);
  if (satisfied) return satisfied;
  try {
    await node.unlessStopped(async () => {
      await takeOut(node);
      await patchAndReboot(node);
    });
  } catch (error) {
    // Once the reboot may have gone out, the only safe way is forward.
    if (!(await mayHaveSentReboot(node, error))) return undo(node, error);
  }
  return bringBack(node);
}

async function takeOut(node: NodeRun): Promise<void> {
  const { ahead, mayGoAhead } = node.input;
  const need = mayGoAhead ? await placeOrLead(node) : ahead?.need;
  await (need === undefined ? prepare(node) : drainAhead(node, need, () => prepare(node)));
  await node.drain(need === undefined ? undefined : 'cordon'); // deregister, wait-for-drain, cordon, evict
}

async function prepare(node: NodeRun): Promise<void> {
  const remedies = await check(node);
  if (remedies.addNode) await node.step('add-node');
  await node.step('taint');
  if (remedies.addReplicas.length > 0) await node.step('add-replica');
}

async function patchAndReboot(node: NodeRun): Promise<void> {
  await runHooks(node, 'before-reboot');
  await node.step('reboot');
}

async function bringBack(node: NodeRun): Promise<Ending> {
  try {
    node.job.uid = (await node.step('verify')).uid ?? node.job.uid;
    await runHooks(node, 'after-reboot');
  } catch (error) {
    return park(node, 'quarantined', error);
  }
  return finish(node);
}

async function finish(node: NodeRun): Promise<Ending> {
  const unfixed = await findUnfixed(node);
  return unlessUnfixed(await restore(node, 'maintained'), unfixed);
}

async function hold(node: NodeRun): Promise<Ending> {
  try {
    await node.unlessStopped(async () => {
      await takeOut(node);
      if (patched('hold-awaits-moved-pods')) await activity('awaitMoved', { summary: 'the moved pods' })(node.job);
    });
  } catch (error) {
    return undo(node, error);
  }
  return park(node, 'held');
}

function release(node: NodeRun): Promise<Ending> {
  return restore(node, 'released');
}
