// What a rollout has left in Temporal, by the server's own records.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { sum } from '../support/measure.js';

export interface Histories {
  executions: number;
  longest: { events: number; type: string };
  largestPayload: number;
  /** Means over the nodes, with the cluster workflow's share included. */
  perNode: { events: number; workflowTasks: number; bytes: number };
}

/** Node histories are all alike, so this many stand for the rest. */
const NODES_READ = 100;

export async function readHistories(client: Client): Promise<Histories> {
  const all: WorkflowExecutionInfo[] = [];
  for await (const execution of client.workflow.list({ pageSize: 500 })) all.push(execution);
  const nodes = all.filter(({ type }) => type === 'nodeWorkflow');
  const stride = Math.ceil(nodes.length / NODES_READ);
  const sample = await readEach(
    client,
    nodes.filter((_, index) => index % stride === 0),
  );
  const parents = await readEach(
    client,
    all.filter(({ type }) => type !== 'nodeWorkflow'),
  );

  const longest = all.reduce((a, b) => (b.historyLength > a.historyLength ? b : a));
  const tasksOf = (read: typeof sample) => sum(read.map(({ workflowTasks }) => workflowTasks));
  return {
    executions: all.length,
    longest: { events: longest.historyLength, type: longest.type },
    largestPayload: Math.max(...[...sample, ...parents].map(({ largestPayload }) => largestPayload)),
    perNode: {
      events: sum(all.map(({ historyLength }) => historyLength)) / nodes.length,
      workflowTasks: tasksOf(sample) / sample.length + tasksOf(parents) / nodes.length,
      bytes: sum(all.map(({ historySize = 0 }) => historySize)) / nodes.length,
    },
  };
}

async function readEach(client: Client, executions: WorkflowExecutionInfo[]) {
  const read = [];
  for (const { workflowId, runId } of executions) {
    const events = (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
    read.push({
      workflowTasks: events.filter((event) => event.workflowTaskScheduledEventAttributes).length,
      largestPayload: largestBytesIn(events),
    });
  }
  return read;
}

/** Inputs, results, memos and signals all keep their data in a field of bytes. */
function largestBytesIn(value: unknown): number {
  if (value instanceof Uint8Array) return value.length;
  if (typeof value !== 'object' || value === null) return 0;
  return Object.values(value).reduce((largest: number, part) => Math.max(largest, largestBytesIn(part)), 0);
}
