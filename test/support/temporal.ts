import { Client, Connection, WorkflowNotFoundError } from '@temporalio/client';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { startTemporalServer } from '../../worker/temporal-server.js';
import type { Sharing } from './cluster.js';
import { late } from './late.js';

export interface TestTemporal {
  address: string;
  /** For the `default` namespace. */
  client: Client;
}

/** This worker's server, kept from file to file. It ends with the worker's process. */
let shared: Promise<TestTemporal> | undefined;

/**
 * A Temporal server in memory. What a test leaves running or scheduled is ended after it. Closed workflows stay listed,
 * so a test that lists runs needs a fleet name of its own.
 */
export function useTemporal({ resetEach = true }: Sharing = {}): TestTemporal {
  let temporal: TestTemporal | undefined;
  beforeAll(async () => {
    shared ??= start();
    temporal = await shared;
  });
  (resetEach ? afterEach : afterAll)(() => temporal && endEverything(temporal.client));
  return late('Temporal', () => temporal);
}

async function start(): Promise<TestTemporal> {
  const { address } = await startTemporalServer();
  return { address, client: new Client({ connection: await Connection.connect({ address }) }) };
}

async function endEverything(client: Client): Promise<void> {
  for await (const { scheduleId } of client.schedule.list()) {
    // The list lags, so it may name a schedule that the test has deleted itself.
    await client.schedule
      .getHandle(scheduleId)
      .delete()
      .catch(() => {});
  }
  for await (const { workflowId } of client.workflow.list({ query: 'ExecutionStatus = "Running"' })) {
    await client.workflow
      .getHandle(workflowId)
      .terminate('The test has ended')
      .catch((error) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
  }
}
