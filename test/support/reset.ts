import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';

/**
 * Resets a workflow as the Temporal UI does: to its start, or to the workflow task that first scheduled the activity
 * `before`. Signals and updates since then are lost, which is the harder case. Returns the new execution's ID.
 */
export async function resetWorkflow(client: Client, workflowId: string, before?: string): Promise<string> {
  const handle = client.workflow.getHandle(workflowId);
  const { runId } = await handle.describe();
  const events = (await handle.fetchHistory()).events ?? [];
  const scheduled = events.map((event) => event.activityTaskScheduledEventAttributes);
  const workflowTaskFinishEventId = before
    ? scheduled.find((activity) => activity?.activityType?.name === before)?.workflowTaskCompletedEventId
    : events.find((event) => event.workflowTaskCompletedEventAttributes)?.eventId;
  const reset = await client.workflowService.resetWorkflowExecution({
    ...{ namespace: client.options.namespace, workflowExecution: { workflowId, runId }, workflowTaskFinishEventId },
    ...{ reason: 'A test', requestId: randomUUID(), resetReapplyExcludeTypes: [1, 2] },
  });
  return reset.runId;
}
