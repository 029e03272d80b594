import { CancellationScope, condition } from '@temporalio/workflow';
import { timestamp } from '../../core/duration.js';
import type { TerminationNotice } from '../../core/termination.js';
import { activity } from '../activities.js';
import { dropWhen } from '../scopes.js';
import { describeWork } from './record.js';
import type { Ending, NodeRun } from './run.js';

/** The machine is going whatever we do. So nothing is checked, no failure stops the next step, and nothing is undone. */
export async function terminate(node: NodeRun): Promise<Ending> {
  let isDrained = false;
  const hooks = tendHooks(node, () => isDrained);
  node.announceStart(`${node.job.node} is being terminated. ${node.notices[0]?.description}`);
  // A later notice may bring the deadline forward. Every step can be repeated, so the drain then starts again.
  do {
    node.job.terminatesAt = deadlineOf(node);
    await dropWhen(
      () => deadlineOf(node) < (node.job.terminatesAt ?? ''),
      () => drain(node),
    );
  } while (deadlineOf(node) < node.job.terminatesAt);

  node.enter('hand-over');
  isDrained = true;
  const work = [describeWork(node.record), ...node.record.warnings].join(' ');
  const isGone = await activity('awaitRemoval')(node.job);
  await hooks.finish();
  if (isGone) return { ...(await node.restore('undo')), message: `Terminated. ${work}` };
  return {
    ...(await node.park('held')),
    message: `${work} The node is still there; if it stays, use slipway release.`,
  };
}

async function drain(node: NodeRun): Promise<void> {
  // Left to its retries, one step that keeps failing could use up the time of all the others.
  const attempt = (share: number, step: () => Promise<unknown>) => {
    const left = Date.parse(node.job.terminatesAt ?? '') - Date.now();
    return CancellationScope.withTimeout(Math.max(5000, left * share), step).catch((error) => {
      if (CancellationScope.current().consideredCancelled) throw error;
      node.warn(error);
    });
  };
  await attempt(1 / 2, () => node.claim('seize'));
  await attempt(1 / 8, () => node.step('taint'));
  await attempt(1 / 4, () => node.step('deregister'));
  await attempt(1, () => node.step('wait-for-drain'));
  await attempt(1 / 2, () => node.step('cordon'));
  await attempt(1, () => node.step('evict'));
}

/** Keeps every lifecycle hook alive until the node is drained, and completes it then. Hooks may arrive at any time. */
function tendHooks(node: NodeRun, isDrained: () => boolean): { finish(): Promise<unknown> } {
  const tend = async ({ hook }: TerminationNotice) => {
    if (!hook) return;
    const warn = (error: unknown) => node.warn(error);
    do await activity('heartbeatHook')(hook).catch(warn);
    while (!(await condition(isDrained, hook.heartbeatEvery)));
    await activity('completeHook')(hook).catch(warn);
  };
  const tended: Promise<void>[] = [];
  let isFinishing = false;
  const watching = (async () => {
    while (!isFinishing) {
      await condition(() => isFinishing || tended.length < node.notices.length);
      tended.push(...node.notices.slice(tended.length).map(tend));
    }
    await Promise.all(tended);
  })();
  return {
    finish: () => {
      isFinishing = true;
      return watching;
    },
  };
}

function deadlineOf({ notices, record, job }: NodeRun): string {
  const usual = timestamp(Date.parse(record.startedAt) + 2 * job.policy.drain.timeout);
  return notices.flatMap(({ deadline }) => (deadline ? timestamp(Date.parse(deadline)) : [])).sort()[0] ?? usual;
}
