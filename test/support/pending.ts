import type { Client } from '@temporalio/client';

/** What Temporal does by itself when the heartbeats have stopped for ten seconds. */
export async function failPending(client: Client, workflowId: string) {
  const { raw } = await client.workflow.getHandle(workflowId).describe();
  for (const { activityId } of raw.pendingActivities ?? [])
    await client.activity.fail({ workflowId, activityId }, new Error('Its worker has died')).catch(() => {});
}
