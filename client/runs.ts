import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Client,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionInfo,
  WorkflowFailedError,
} from '@temporalio/client';
import type { PlanRequest } from '../activities/cluster/plan.js';
import type { Preview } from '../activities/cluster/preview.js';
import { findExecution } from '../activities/executions.js';
import { type Millis, SECOND, timestamp } from '../core/duration.js';
import { UsageError } from '../core/errors.js';
import { abridge, clip, SUMMARY_BYTES } from '../core/run/limits.js';
import { clusterQueue, fleetQueue, STATUS_MEMO, searchAttributesOf } from '../core/run/names.js';
import { describeRequest, type RunRequest } from '../core/run/request.js';
import { countsOf, initialState, type Retry } from '../core/run/state.js';
import { didYouMean, listSome, markdownText } from '../core/text.js';
import { isTemporalAway } from '../worker/connection.js';
import type { rolloutWorkflow } from '../workflows/index.js';
import { listExecutions, watchClose } from './executions.js';
import { requireWorker } from './failures.js';
import { Forecaster } from './forecast.js';
import { answerTo } from './questions.js';
import type { Work } from './request.js';
import { boundElsewhere, isOver, type RunStatus, runStateOf, StatusReader } from './status.js';

export type RunSummary = Pick<RunStatus, 'id' | 'request' | 'state' | 'startedAt' | 'finishedAt' | 'counts'> & {
  wait?: RunStatus['pause'];
};

const RUNS_LISTED = 20;
const LIST_LAG = 10 * SECOND;
/** The digest of a run's work, which its status may have no room to spell out. */
const WORK_MEMO = 'work';
const PATIENCE_WITH_TEMPORAL = 60 * SECOND;

/** Starts, finds and follows runs. */
export class Runs {
  readonly forecasts: Forecaster;
  readonly #client: Client;
  readonly #reader: StatusReader;

  constructor(client: Client) {
    this.forecasts = new Forecaster(client);
    this.#client = client;
    this.#reader = new StatusReader(client);
  }

  /** Returns the run's ID. */
  async start(request: RunRequest): Promise<string> {
    const id = runId(request, Date.now(), randomBytes(8).toString('hex'));
    await startRollout(this.#client, id, request);
    return id;
  }

  /**
   * The same, unless a run for the same work is under way. The list lags behind a start, so an ID follows from the work
   * and the second, and those of the last seconds can be asked for by name.
   */
  async startOrJoin(request: RunRequest): Promise<string> {
    const listed = await this.findSame(request);
    if (listed) return listed;
    const now = Date.now();
    const work = digestOfWork(request) + JSON.stringify(request.identities);
    const [id = '', ...earlier] = Array.from({ length: LIST_LAG / SECOND }, (_, ago) =>
      runId(request, now - ago * SECOND, work),
    );
    const isSame = async (other: string) => {
      const execution = await findExecution(this.#client, other);
      return execution !== undefined && !execution.closeTime && this.#doesWork(execution, request);
    };
    const recent = earlier[(await Promise.all(earlier.map(isSame))).indexOf(true)];
    if (recent) return recent;
    try {
      await startRollout(this.#client, id, request);
      return id;
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      return (await isSame(id)) ? id : this.start(request);
    }
  }

  status(run: string): Promise<RunStatus> {
    return this.#reader.read(run);
  }

  /** Each new reading, up to and including the run's last. It rides out a short absence of the server. */
  async *follow(run: string, options: { signal?: AbortSignal; every?: Millis } = {}): AsyncGenerator<RunStatus> {
    const { signal, every = SECOND / 2 } = options;
    let answeredAt = Date.now();
    let pause = new AbortController();
    const wake = () => pause.abort();
    // The last reading need not wait for its turn.
    const stopWatching = watchClose(this.#client, run, wake);
    signal?.addEventListener('abort', wake);
    try {
      while (!signal?.aborted) {
        pause = new AbortController();
        const status = await this.status(run).catch((error) => {
          if (!isTemporalAway(error) || Date.now() - answeredAt > PATIENCE_WITH_TEMPORAL) throw error;
        });
        if (status) {
          yield status;
          if (isOver(status)) return;
          answeredAt = Date.now();
        }
        await sleep(every, undefined, { signal: pause.signal }).catch(() => {});
      }
    } finally {
      signal?.removeEventListener('abort', wake);
      await stopWatching();
    }
  }

  /** Waits for the run to end. */
  async result(run: string): Promise<RunStatus> {
    await this.#client.workflow.result(run).catch((error) => {
      if (!(error instanceof WorkflowFailedError)) throw error;
    });
    return this.status(run);
  }

  /** Every run that is under way, then the latest that have ended. */
  async list(fleet?: string, most: number = RUNS_LISTED): Promise<RunSummary[]> {
    const runs = new Map<string, RunSummary>();
    for (const running of [true, false]) {
      for await (const execution of listExecutions(this.#client, 'rolloutWorkflow', { fleet, running })) {
        if (!running && runs.size >= most) break;
        const { id, request, state, startedAt, finishedAt, stages, pause } = runStateOf(execution);
        const wait = finishedAt ? undefined : (pause ?? stages.find((stage) => stage.wait)?.wait);
        // A retried run has several executions, and the latest comes first.
        if (!runs.has(id)) runs.set(id, { id, request, state, startedAt, finishedAt, counts: countsOf(stages), wait });
      }
    }
    return [...runs.values()];
  }

  /** The run under way that was started for the same work, on the same clusters, if any. */
  async findSame(work: Work): Promise<string | undefined> {
    for await (const listed of listExecutions(this.#client, 'rolloutWorkflow', { fleet: work.fleet, running: true })) {
      if (await this.#doesWork(listed, work)) return listed.workflowId;
    }
    return undefined;
  }

  async #doesWork(execution: Omit<WorkflowExecutionInfo, 'raw'>, work: Work): Promise<boolean> {
    const { id, request } = runStateOf(execution);
    // One that has published nothing may be for anything.
    const isKnown = execution.memo?.[STATUS_MEMO] !== undefined;
    const theirs = execution.memo?.[WORK_MEMO] ?? (isKnown && digestOfWork(request));
    if (theirs !== digestOfWork(work)) return false;
    const status = await this.status(id);
    return !isOver(status) && boundElsewhere(status, work.identities).length === 0;
  }

  /** The run that an operator means by its ID, or by any ending of it that fits only one. */
  async find(typed: string, fleet?: string): Promise<RunStatus> {
    const exact = await this.status(typed).catch((error) =>
      error instanceof UsageError ? undefined : Promise.reject(error),
    );
    if (exact) return exact;
    const ids = (await this.list(fleet, 200)).map(({ id }) => id);
    const matches = ids.filter((id) => id.endsWith(typed));
    if (matches[0] && matches.length === 1) return this.status(matches[0]);
    if (matches.length > 1)
      throw new UsageError(`"${typed}" fits several runs: ${listSome(matches)}. Give more of the ID.`);
    throw new UsageError(`There is no run ${typed}.${didYouMean(typed, ids) || ' slipway status lists them.'}`);
  }

  /** The plan for one cluster as its worker sees it, with the worker's own file and credentials. */
  async preview(
    fleet: string,
    cluster: string,
    request: PlanRequest,
    { justStarted }: { justStarted?: boolean } = {},
  ): Promise<Preview> {
    const taskQueue = clusterQueue(fleet, cluster);
    const boundQueue = clusterQueue(fleet, cluster, request.identities?.[cluster]);
    if (!justStarted) await requireWorker(this.#client, boundQueue);
    return answerTo(this.#client, 'previewWorkflow', {
      workflowId: `${fleet}/${cluster}/preview-${randomBytes(4).toString('hex')}`,
      taskQueue,
      args: [request],
      // Probes take a few seconds for every 20 nodes.
      workflowExecutionTimeout: request.selection.rebootRequired ? '1h' : '10m',
    });
  }
}

export async function startRollout(client: Client, id: string, request: RunRequest, retry?: Retry): Promise<void> {
  await client.workflow.start<typeof rolloutWorkflow>('rolloutWorkflow', {
    workflowId: id,
    taskQueue: fleetQueue(request.fleet),
    args: retry ? [request, retry] : [request],
    workflowIdReusePolicy: retry ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
    memo: { [STATUS_MEMO]: abridge(initialState(id, request, retry)), [WORK_MEMO]: digestOfWork(request) },
    typedSearchAttributes: searchAttributesOf({ fleet: request.fleet, run: id }),
    staticSummary: clip(markdownText(describeRequest(request)), SUMMARY_BYTES),
  });
}

function runId({ fleet, kind, upgrade }: Work, at: number, seed: string): string {
  const time = timestamp(at).replace(/[-:]/g, '').slice(0, 15).replace('T', '-');
  return `${fleet}/${upgrade ? 'upgrade' : kind}-${time}-${digest([time, seed]).slice(0, 4)}`;
}

function digestOfWork({ kind, upgrade, clusters, selection, hold = false, replace, overrides }: Work): string {
  const criteria = Object.entries(selection).filter(([, value]) => value !== undefined);
  return digest([
    upgrade ? `upgrade ${upgrade.kubernetes}` : kind,
    clusters?.toSorted(),
    criteria.sort(),
    replace ? 'replace' : hold,
    overrides.toSorted(),
  ]);
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex');
}
