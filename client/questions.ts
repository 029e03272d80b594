// Asks a worker what only it knows: its fleet file, and its clusters.

import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowStartOptions } from '@temporalio/client';
import { MINUTE, type Millis, SECOND } from '../core/duration.js';
import { clusterQueue, fleetQueue } from '../core/run/names.js';
import type { Questions } from '../workflows/question.js';
import { fromTemporal, noWorker } from './failures.js';
import { untakenQueues } from './pending.js';

/** With no cluster, any worker of the fleet. */
export interface Addressee {
  fleet: string;
  cluster?: string;
}

const PICKED_UP_WITHIN = 10 * SECOND;

export function ask<Name extends keyof Questions>(
  client: Client,
  { fleet, cluster }: Addressee,
  question: Name,
  request: Parameters<Questions[Name]>[0],
  timeout: Millis = 60 * MINUTE,
): Promise<Awaited<ReturnType<Questions[Name]>>> {
  return answerTo(client, 'questionWorkflow', {
    workflowId: [fleet, cluster, `question-${randomBytes(4).toString('hex')}`].filter(Boolean).join('/'),
    taskQueue: cluster === undefined ? fleetQueue(fleet) : clusterQueue(fleet, cluster),
    args: [question, request],
    workflowExecutionTimeout: timeout,
  });
}

/** Runs a workflow that somebody waits for, and gives up early where no worker takes it. */
export async function answerTo<Answer>(client: Client, type: string, options: WorkflowStartOptions): Promise<Answer> {
  const handle = await client.workflow.start(type, options);
  // Temporal lists a dead worker's polls for minutes, so only an answer proves that one is there.
  const result = handle.result();
  const isAnswered = await Promise.race([Promise.allSettled([result]), sleep(PICKED_UP_WITHIN, false, { ref: false })]);
  const execution = isAnswered ? undefined : await handle.describe();
  const [untaken] = untakenQueues(execution);
  if (untaken || (execution && execution.historyLength <= 2)) {
    await handle.terminate('No worker is polling');
    throw noWorker(untaken ?? options.taskQueue);
  }
  return result.catch(fromTemporal);
}
