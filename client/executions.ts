import { type Client, isGrpcDeadlineError, type WorkflowExecutionInfo } from '@temporalio/client';
import { afterResets, findExecution } from '../activities/executions.js';
import { SECOND } from '../core/duration.js';
import type { NodeRecord } from '../core/run/node.js';
import { queryFor, type WorkflowFilter } from '../core/run/query.js';
import { hasSearchAttributes } from '../worker/search-attributes.js';

/** Temporal's HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT. */
const ONLY_THE_CLOSE = 2;
const LONGEST_POLL = 5 * SECOND;

/** The latest first. The list lags, and is empty in a namespace that no worker has used yet. */
export async function* listExecutions(
  client: Client,
  workflowType: string | string[],
  filter: WorkflowFilter,
  pageSize = 100,
): AsyncIterable<WorkflowExecutionInfo> {
  if (await hasSearchAttributes(client))
    yield* client.workflow.list({ query: queryFor(workflowType, filter), pageSize });
}

/** One that is listed as running may have ended a moment ago, as when a script reads the records right after a run. */
export async function caughtUp(client: Client, listed: WorkflowExecutionInfo): Promise<WorkflowExecutionInfo> {
  if (listed.closeTime) return listed;
  const { memo, closeTime } = (await findExecution(client, listed.workflowId, listed.runId)) ?? listed;
  return { ...listed, memo, closeTime };
}

/** A reset ends an execution with no outcome, as a terminate does, but another has taken its work over. */
export async function isReplacedByReset(
  client: Client,
  { workflowId, runId, closeTime }: WorkflowExecutionInfo,
  { outcome }: NodeRecord,
): Promise<boolean> {
  return closeTime !== undefined && !outcome && (await afterResets(client, workflowId, runId)) !== runId;
}

/**
 * Calls `onClose` when the workflow's present execution closes, unless Temporal fails first. Returns the way to stop, which
 * has to be awaited: the SDK may be about to retry a call, and must not find its connection closed.
 */
export function watchClose(client: Client, workflowId: string, onClose: () => void): () => Promise<void> {
  const request = {
    ...{ namespace: client.options.namespace, execution: { workflowId } },
    ...{ waitNewEvent: true, historyEventFilterType: ONLY_THE_CLOSE },
  };
  const ask = () =>
    client
      .withDeadline(Date.now() + LONGEST_POLL, () => client.workflowService.getWorkflowExecutionHistory(request))
      .catch((error) => (isGrpcDeadlineError(error) ? undefined : Promise.reject(error)));
  let poll = new AbortController();
  const watch = async () => {
    while (!poll.signal.aborted) {
      // The SDK adds a listener to the signal for each call, and removes none.
      poll = new AbortController();
      if ((await client.withAbortSignal(poll.signal, ask))?.history?.events?.length) return onClose();
    }
  };
  const watching = watch().catch(() => {});
  return () => {
    poll.abort();
    return watching;
  };
}
