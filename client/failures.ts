import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { MINUTE } from '../core/duration.js';
import { PermanentError, UnreachableError, UsageError } from '../core/errors.js';

export class NoWorkerError extends UnreachableError {}

export function noWorker(taskQueue: string, consequence?: string): NoWorkerError {
  const next = /@[0-9a-f-]{36}$/.test(taskQueue)
    ? 'Start slipway worker with a context that reaches the cluster whose kube-system has that UID.'
    : 'Start one with slipway worker.';
  return new NoWorkerError([`No worker is polling ${taskQueue}.`, consequence, next].filter(Boolean).join(' '));
}

export async function isPolled(client: Client, name: string): Promise<boolean> {
  const { pollers } = await client.workflowService.describeTaskQueue({
    namespace: client.options.namespace,
    taskQueue: { name },
  });
  // A poll lasts a minute at most.
  return pollers.some(({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < 2 * MINUTE);
}

export async function requireWorker(client: Client, taskQueue: string): Promise<void> {
  if (!(await isPolled(client, taskQueue))) throw noWorker(taskQueue);
}

/** Throws a workflow's failure as the kind of error that it was on the worker. */
export function fromTemporal(error: unknown): never {
  let cause = error;
  while (cause instanceof Error && !(cause instanceof ApplicationFailure)) cause = cause.cause;
  if (!(cause instanceof ApplicationFailure)) throw error;
  if (cause.type === 'Usage') throw new UsageError(cause.message);
  throw cause.type === 'Unreachable' ? new UnreachableError(cause.message) : new PermanentError(cause.message);
}
