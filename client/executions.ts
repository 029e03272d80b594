import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { queryFor, type WorkflowFilter } from '../core/run/query.js';
import { hasSearchAttributes } from '../worker/search-attributes.js';

/** The latest first. The list lags, and is empty in a namespace that no worker has used yet. */
export async function* listExecutions(
  client: Client,
  workflowType: string,
  filter: WorkflowFilter,
  pageSize = 100,
): AsyncIterable<WorkflowExecutionInfo> {
  if (await hasSearchAttributes(client))
    yield* client.workflow.list({ query: queryFor(workflowType, filter), pageSize });
}
