// One run, whole: every node's turn, every wait and every order. It needs neither a worker nor the clusters.
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { ignoreMissingWorkflow } from '../../activities/executions.js';
import type { Span } from '../../core/calendar/index.js';
import { collect } from '../../core/collections.js';
import { SECOND, type Timestamp, timestamp } from '../../core/duration.js';
import { gapsIn } from '../../core/report/scale.js';
import {
  type PastWait,
  type Reading,
  type Waiting,
  waitingOfCluster,
  waitingOfRun,
  waitsIn,
} from '../../core/report/waits.js';
import { clusterWorkflowId, STATUS_MEMO } from '../../core/run/names.js';
import type { ClusterResult, ClusterStatus } from '../../core/run/state.js';
import { listExecutions } from '../executions.js';
import { type HistoryEntry, readHistory } from '../history.js';
import type { ClusterReport, RunStatus } from '../status.js';

export interface RunReport
  extends Pick<
    RunStatus,
    'id' | 'state' | 'request' | 'startedAt' | 'finishedAt' | 'message' | 'counts' | 'approvals' | 'orders'
  > {
  at: Timestamp;
  stages: { name: string; state: string; clusters: string[] }[];
  /** In the order in which they began. A node that had several turns is here once for each. */
  nodes: (HistoryEntry & { name: string })[];
  /** Those that the run chose, and left out or ended before. */
  untouched: { cluster: string; name: string; why: string }[];
  waits: PastWait[];
}

/** With nodes at work all the way through, a cluster's history has no wait worth its many megabytes. */
const IDLE_WORTH_READING = 30 * SECOND;

export async function reportRun(client: Client, status: RunStatus): Promise<RunReport> {
  const { id, state, request, startedAt, finishedAt, message, counts, approvals, orders } = status;
  const clusters = status.stages.flatMap((stage) => stage.clusters);
  const entries = await readHistory(client, { fleet: request.fleet, run: id });
  const nodes = entries.reverse().map((entry) => ({ name: entry.node, ...entry }));
  const of = (name: string) => nodes.filter(({ cluster }) => cluster === name);
  const [untouched, waits] = await Promise.all([
    Promise.all(clusters.map((cluster) => untouchedIn(client, id, cluster, of(cluster.name)))),
    Promise.all([waitsOfRun(client, id), ...clusters.map(({ name }) => waitsOfCluster(client, id, name, of(name)))]),
  ]);
  return {
    ...{ id, state, request, startedAt, finishedAt, message, counts, approvals, orders, at: timestamp() },
    stages: status.stages.map(({ name, state, clusters }) => ({ name, state, clusters: clusters.map((c) => c.name) })),
    nodes,
    untouched: untouched.flat(),
    waits: waits
      .flat()
      .map((wait) => ({ ...wait, finishedAt: wait.finishedAt ?? finishedAt }))
      .sort((a, b) => a.startedAt.localeCompare(b.startedAt)),
  };
}

export function spanOf(
  { startedAt, finishedAt }: { startedAt: Timestamp; finishedAt?: Timestamp },
  now: number = Date.now(),
): Span {
  return { start: Date.parse(startedAt), end: finishedAt ? Date.parse(finishedAt) : now };
}

/** A cluster's memo names only its latest problems. Its result, once it has one, names every node that is left. */
async function untouchedIn(
  client: Client,
  run: string,
  cluster: ClusterReport,
  touched: HistoryEntry[],
): Promise<RunReport['untouched']> {
  const hasResult = ['done', 'halted', 'aborted'].includes(cluster.state);
  const result: ClusterResult | undefined = hasResult
    ? await client.workflow.result(clusterWorkflowId(run, cluster.name)).catch(ignoreMissingWorkflow)
    : undefined;
  const { waves = [], later = [], skipped = [], leftOut = [] } = result?.progress ?? {};
  const reasons = new Map([
    ...[...waves.flatMap(({ nodes }) => nodes), ...later].map((name) => [name, 'The run ended before its turn.']),
    ...[...skipped, ...leftOut].map((name) => [name, 'It was skipped before its turn.']),
    ...cluster.nodes.flatMap(({ name, record, message }) => (!record && message ? [[name, message]] : [])),
  ] as [string, string][]);
  for (const { node } of touched) reasons.delete(node);
  return [...reasons].map(([name, why]) => ({ cluster: cluster.name, name, why }));
}

async function waitsOfRun(client: Client, run: string): Promise<PastWait[]> {
  const executions = await collect(listExecutions(client, 'rolloutWorkflow', { run }));
  return waitsOf(client, executions, waitingOfRun);
}

async function waitsOfCluster(client: Client, run: string, name: string, nodes: HistoryEntry[]): Promise<PastWait[]> {
  const executions = await collect(listExecutions(client, 'clusterWorkflow', { run, clusters: [name] }));
  const work = nodes.map((node) => spanOf(node));
  const wasIdle = ({ startTime, closeTime }: WorkflowExecutionInfo) =>
    gapsIn({ start: startTime.getTime(), end: closeTime?.getTime() ?? Date.now() }, work).some(
      ({ start, end }) => end - start >= IDLE_WORTH_READING,
    );
  const isWorthReading = (execution: WorkflowExecutionInfo) => executions.length === 1 || wasIdle(execution);
  return waitsOf(client, executions, (status: ClusterStatus) => waitingOfCluster(name, status), isWorthReading);
}

/** A memo holds only the present wait, but the history holds each memo that there has been. */
async function waitsOf<Status>(
  client: Client,
  executions: WorkflowExecutionInfo[],
  waitingOf: (status: Status) => Waiting[],
  isWorthReading: (execution: WorkflowExecutionInfo) => boolean = () => true,
): Promise<PastWait[]> {
  const readings: Reading[] = [];
  for (const execution of executions.toSorted((a, b) => a.startTime.getTime() - b.startTime.getTime())) {
    const handle = client.workflow.getHandle(execution.workflowId, execution.runId);
    const history = isWorthReading(execution) ? await handle.fetchHistory().catch(ignoreMissingWorkflow) : undefined;
    if (!history) readings.push({ at: execution.startTime.toISOString(), waiting: [] });
    for (const { eventTime, workflowPropertiesModifiedEventAttributes: change } of history?.events ?? []) {
      const memo = change?.upsertedMemo?.fields?.[STATUS_MEMO];
      if (!memo) continue;
      const at = timestamp(Number(eventTime?.seconds) * SECOND + Math.floor((eventTime?.nanos ?? 0) / 1e6));
      readings.push({ at, waiting: waitingOf(await decode<Status>(client, memo)) });
    }
  }
  return waitsIn(readings);
}

/** A history comes as the server stores it. */
async function decode<Value>({ options }: Client, payload: Payload): Promise<Value> {
  const { payloadCodecs, payloadConverter } = options.loadedDataConverter;
  let payloads = [payload];
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
  return payloadConverter.fromPayload<Value>(payloads[0] ?? payload);
}
