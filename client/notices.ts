import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { MINUTE, type Millis, SECOND, timestamp } from '../core/duration.js';
import { listExecutions } from './executions.js';

const LOOK_EVERY = 250;

/**
 * For a worker that ends with its command: waits until each fresh notice has had one try, or for `limit`. What is left
 * goes out when a worker next runs.
 */
export async function awaitNotices(client: Client, fleet: string, limit: Millis = 5 * SECOND): Promise<void> {
  const deadline = Date.now() + limit;
  do {
    // Also gives the list time to show a notice that has only just been queued.
    await sleep(LOOK_EVERY);
  } while (Date.now() < deadline && (await hasUntried(client, fleet)));
}

async function hasUntried(client: Client, fleet: string): Promise<boolean> {
  const fresh = { fleet, running: true, since: timestamp(Date.now() - MINUTE) };
  for await (const { workflowId } of listExecutions(client, 'noticeWorkflow', fresh)) {
    const { closeTime, raw } = await client.workflow.getHandle(workflowId).describe();
    const pending = raw.pendingActivities ?? [];
    if (!closeTime && (pending.length === 0 || pending.some(({ lastFailure }) => !lastFailure))) return true;
  }
  return false;
}
