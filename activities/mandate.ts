// A workflow can be terminated or reset behind its node's back. So a step asks Temporal whether its order still stands.
import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { SECOND } from '../core/duration.js';
import { reasonFor } from '../core/reason.js';
import { STATUS_MEMO } from '../core/run/names.js';
import { type NodeJob, StandDownError } from '../core/run/node.js';
import type { RunState } from '../core/run/state.js';
import { shared } from '../core/signals.js';
import { findExecution, firstRunOf } from './executions.js';
import type { Step } from './step.js';

const ASK_EVERY = 5 * SECOND;
/** The steps that take the node further out of service. `reboot` and `remove` ask by themselves, at their last moment. */
const ASKS_FIRST = [
  'drain-ahead',
  'takePlace',
  'placeOrLead',
  'add-node',
  'add-successor',
  'taint',
  'cordon',
  'before-reboot',
];
const ASKS_MEANWHILE = [
  'drain-ahead',
  'stayAhead',
  'takePlace',
  'placeOrLead',
  'add-successor',
  'deregister',
  'wait-for-drain',
  'cordon',
  'evict',
  'reboot',
  'remove',
];

/** A reset replays what the former execution did, under a new ID. None of it may be believed. */
export function refuseAfterReset(first: unknown): void {
  const former = jobIn(first)?.execution;
  if (!former || former === Context.current().info.workflowExecution?.runId) return;
  const message = 'The workflow was reset, and starts again from what the cluster and the earlier records say.';
  throw ApplicationFailure.create({ message, type: 'Reset', nonRetryable: true, category: 'BENIGN' });
}

/** Runs the activity `name`, whose first argument may be a node's job, for as long as that job is wanted. */
export async function underMandate<T>(
  name: string,
  first: unknown,
  step: Step,
  work: (step: Step) => Promise<T>,
): Promise<T> {
  const job = jobIn(first);
  if (!job) return work(step);
  if (ASKS_FIRST.includes(name)) await requireMandate(job);
  if (!ASKS_MEANWHILE.includes(name)) return work(step);

  const calledOff = new AbortController();
  const over = new AbortController();
  const keepAsking = async () => {
    for (;;) {
      await sleep(ASK_EVERY, undefined, { signal: over.signal });
      await requireMandate(job).catch((error) => error instanceof StandDownError && calledOff.abort(error));
    }
  };
  keepAsking().catch(() => {});
  try {
    return await work({ ...step, signal: shared(AbortSignal.any([step.signal, calledOff.signal])) });
  } catch (error) {
    throw calledOff.signal.reason ?? error;
  } finally {
    over.abort();
  }
}

/** Throws unless the node's workflow, its cluster's and its run's are all going, and the run was never aborted. */
export async function requireMandate({ node, owner, reportTo }: NodeJob): Promise<void> {
  // The drain of a temporary node is part of an undo.
  if (!reportTo || !owner.workflowId.endsWith(`/${node}`)) return;
  const { client } = Context.current();
  const [own, cluster, run] = await Promise.all([
    findExecution(client, owner.workflowId, owner.id),
    findExecution(client, reportTo),
    findExecution(client, owner.run),
  ]);
  if (run && (await wasAborted(client, run))) throw calledOffAs(node, 'The run was aborted.');
  const subjects = { 'Its own workflow': own, "Its cluster's workflow": cluster, 'Its run': run };
  for (const [subject, execution] of Object.entries(subjects)) {
    const status = execution?.status.name ?? 'DELETED';
    if (status !== 'RUNNING') throw calledOffAs(node, `${subject} has ended (${status.toLowerCase()}).`);
  }
}

/** A reset to before an abort does not take the abort back. A retry does, and starts a chain of its own. */
async function wasAborted(client: Client, run: WorkflowExecutionDescription): Promise<boolean> {
  if (showsAbort(run)) return true;
  if (firstRunOf(run) === run.runId) return false;
  const others = new Set([firstRunOf(run)]);
  const query = `WorkflowId = ${JSON.stringify(run.workflowId)}`;
  for await (const { runId } of client.workflow.list({ query })) others.add(runId);
  const executions = await Promise.all([...others].map((runId) => findExecution(client, run.workflowId, runId)));
  return executions.some((other) => other && firstRunOf(other) === firstRunOf(run) && showsAbort(other));
}

function showsAbort({ memo }: WorkflowExecutionDescription): boolean {
  const { state, orders = [] } = (memo?.[STATUS_MEMO] ?? {}) as Partial<RunState>;
  const latest = orders.findLast(({ action }) => action === 'abort' || action === 'retry');
  return state === 'aborting' || state === 'aborted' || (state === 'halted' && latest?.action === 'abort');
}

function jobIn(argument: unknown): NodeJob | undefined {
  return (argument as Partial<NodeJob> | undefined)?.owner && (argument as NodeJob);
}

function calledOffAs(subject: string, message: string): StandDownError {
  return new StandDownError(reasonFor({ code: 'called-off' }, { subject, message, remedy: '' }));
}
