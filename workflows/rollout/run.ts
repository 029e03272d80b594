import {
  ApplicationFailure,
  allHandlersFinished,
  condition,
  getExternalWorkflowHandle,
  patched,
  type SignalDefinition,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { approvalsAfter } from '../../core/approval/rules.js';
import { timestamp } from '../../core/duration.js';
import { clip, DETAILS_BYTES } from '../../core/run/limits.js';
import { clusterWorkflowId } from '../../core/run/names.js';
import type { Control } from '../../core/run/progress.js';
import { reopen } from '../../core/run/reopen.js';
import type { RunRequest } from '../../core/run/request.js';
import {
  type ClusterInput,
  type ClusterOutcome,
  countsOf,
  describeCounts,
  type GivenOrder,
  initialState,
  type Retry,
  type RunState,
  type Skip,
  type StageState,
} from '../../core/run/state.js';
import { distinctVersions } from '../../core/versions.js';
import { activity } from '../activities.js';
import { clusterWaitSignal, controlSignal, skipNodeSignal, troubleSignal } from '../messages.js';
import { describeWait, Publisher } from '../publish.js';
import { causeOf } from '../scopes.js';
import { startCluster } from './clusters.js';

const ORDERS_KEPT = 200;

/** A rollout's state, and its dealings with its clusters. */
export class Rollout {
  readonly state: RunState;
  readonly publisher: Publisher;
  readonly #retry?: Retry;
  readonly #running = new Map<string, StageState>();
  readonly #waits = new Map<string, string | undefined>();
  readonly #counters = { sequence: 0, resumes: 0 };
  #stop: Control['stop'];

  constructor(request: RunRequest, retry: Retry | undefined) {
    const id = workflowInfo().workflowId;
    this.state = initialState(id, request, retry);
    this.publisher = new Publisher({ fleet: request.fleet, run: id });
    this.#retry = retry;
    setHandler(clusterWaitSignal, ({ cluster, wait }) => {
      this.#waits.set(cluster, wait);
      this.#show();
    });
    setHandler(troubleSignal, ({ wants, why }) => (wants === 'pause' ? this.pause(why) : this.stop(wants, why)));
  }

  get isStopping(): boolean {
    return this.#stop !== undefined;
  }

  /** Whether a stage may start no node: the run is paused, or an earlier stage is soaking again. */
  isHeld(stage: StageState): boolean {
    return this.state.pause !== undefined || this.stagesBefore(stage).some(({ state }) => state === 'soaking');
  }

  isRunning(cluster: string): boolean {
    return this.#running.has(cluster);
  }

  /** The nodes that a retry goes on with, in a cluster that had begun. */
  nodesToRetry(cluster: string): string[] | undefined {
    const progress = this.#retry?.progress[cluster];
    return progress && [...progress.waves.flatMap(({ nodes }) => nodes), ...progress.later];
  }

  stagesBefore(stage: StageState): StageState[] {
    return this.state.stages.slice(0, this.state.stages.indexOf(stage));
  }

  async begin(): Promise<StageState[]> {
    const { state } = this;
    if (this.#retry) this.#reopen(this.#retry);
    this.#show();
    try {
      if (state.stages.length > 0 && patched('retry-rereads-approvals')) await this.#rereadApprovals();
      const stages = state.stages.length > 0 ? [] : await activity('stages')(state.request);
      state.stages.push(
        ...stages.map((stage): StageState => ({ ...stage, state: 'pending', started: [], outcomes: {} })),
      );
    } catch (error) {
      const { type, message } = causeOf(error);
      this.stop(type === 'StandDown' ? 'abort' : 'halt', message);
    }
    const { requestedBy, reason, overrides } = state.request;
    const notes = [reason && `Reason: ${reason}`, ...overrides.map((rule) => `It ignores the ${rule}.`)].filter(
      Boolean,
    );
    const what = this.#retry ? `is retried by ${this.#retry.by.name}` : `starts, asked by ${requestedBy.name}`;
    this.publisher.emit('run.started', [`${state.id} ${what}.`, ...notes].join(' '));
    return state.stages;
  }

  async maintain(stage: StageState, cluster: string): Promise<void> {
    if (stage.outcomes[cluster]) return;
    const outcome = await this.#runCluster(stage, cluster).catch(
      (error): ClusterOutcome => ({
        state: 'halted',
        message: `${cluster}: ${causeOf(error).message}`,
        counts: {},
        versions: [],
      }),
    );
    this.#running.delete(cluster);
    stage.outcomes[cluster] = outcome;
    if (outcome.state !== 'done') this.stop(outcome.state === 'halted' ? 'halt' : 'abort', outcome.message ?? '');
    this.#show();
  }

  update(stage: StageState, change: Pick<StageState, 'state' | 'wait'>): void {
    Object.assign(stage, { wait: undefined }, change);
    this.#changed();
  }

  pause(why: string): void {
    if (this.isStopping) return;
    // A resume answers every reason, so each must be shown.
    const { on = 'an operator', since = timestamp() } = this.state.pause ?? {};
    this.state.pause = {
      on: clip(`${on}. ${why.replace(/\.$/, '')}`, DETAILS_BYTES),
      since,
      next: `slipway resume ${this.state.id}`,
    };
    this.publisher.emit('run.paused', `${this.state.id} is paused. ${why} Next: ${this.state.pause.next}`, {
      severity: 'warning',
    });
    this.#changed();
  }

  resume(rebaseline: boolean): void {
    this.state.pause = undefined;
    this.#counters.resumes++;
    for (const [, outcome] of this.#outcomes) {
      delete outcome.unanswered;
      // A soak that finds no baseline takes a new one.
      if (rebaseline) delete outcome.baseline;
    }
    this.#changed(rebaseline);
  }

  /** The first cause stands, though an abort still turns back the nodes that a halt would let finish. */
  stop(how: 'halt' | 'abort', why: string): void {
    if (this.#stop === 'abort' || this.#stop === how) return;
    this.#stop = how;
    this.state.message ??= why;
    this.state.pause = undefined;
    this.#changed();
  }

  note(order: Omit<GivenOrder, 'at'>): void {
    this.state.orders = [...this.state.orders, { ...order, at: timestamp() }].slice(-ORDERS_KEPT);
    this.#show();
  }

  skip(skip: Skip): void {
    this.state.skips.push(skip);
    this.tell(skip.cluster, skipNodeSignal, skip);
  }

  tell<Args extends unknown[]>(cluster: string, signal: SignalDefinition<Args>, ...args: Args): void {
    const handle = getExternalWorkflowHandle(clusterWorkflowId(this.state.id, cluster));
    if (this.#running.has(cluster)) this.publisher.errands.add(() => handle.signal(signal, ...args));
  }

  async finish(): Promise<RunState> {
    const { state } = this;
    await condition(() => this.isStopping || state.stages.every((stage) => stage.state === 'done'));
    const counts = countsOf(state.stages);
    const tolerated = this.#outcomes.reduce((sum, [, outcome]) => sum + (outcome.tolerated ?? 0), 0);
    const hasFailures = (counts.failed ?? 0) > tolerated || counts.quarantined !== undefined;
    state.state = this.#stop === undefined ? 'done' : this.#stop === 'halt' || hasFailures ? 'halted' : 'aborted';
    state.finishedAt = timestamp();
    state.pause = undefined;
    for (const stage of state.stages) stage.wait = undefined;
    const message = `${state.id} ${state.state}: ${describeCounts(counts)}. ${state.message ?? ''}`.trim();
    this.publisher.emit('run.finished', message, {
      severity: state.state === 'done' && !counts.failed ? 'info' : 'warning',
      ending: state.state,
    });
    this.#show();
    await Promise.all([this.publisher.errands.finished(), condition(allHandlersFinished)]);
    // A retry goes on from the whole state, which the memo may have had no room for.
    if (state.state === 'halted') throw ApplicationFailure.nonRetryable(message, 'halted', state);
    return state;
  }

  async #runCluster(stage: StageState, cluster: string): Promise<ClusterOutcome> {
    const awaitResult = await startCluster(this.#inputFor(stage, cluster), this.#retry?.progress[cluster]);
    this.#running.set(cluster, stage);
    stage.started = [...new Set([...stage.started, cluster])];
    for (const skip of this.state.skips) if (skip.cluster === cluster) this.tell(cluster, skipNodeSignal, skip);
    this.#changed();
    const { progress, ...outcome } = await awaitResult();
    if (progress) this.state.skips = this.state.skips.filter((skip) => skip.cluster !== cluster);
    return outcome;
  }

  #inputFor(stage: StageState, cluster: string): ClusterInput {
    const { id, request, approvals } = this.state;
    const { requestedBy, reason, overrides } = request;
    const earlier = this.stagesBefore(stage).flatMap(({ outcomes }) => Object.values(outcomes));
    return {
      ...{ cluster, request, canary: stage.canary },
      mandate: {
        run: id,
        requestedBy,
        requestedAt: this.#retry?.previous.startedAt ?? workflowInfo().startTime.toISOString(),
        reason,
        overrides,
        approvals: approvals.filter((given) => given.stage === stage.name),
      },
      tested: distinctVersions(earlier.flatMap(({ versions }) => versions)),
    };
  }

  #reopen(retry: Retry): void {
    const { by, reason, node } = retry;
    this.state.approvals = approvalsAfter(retry.previous);
    reopen(this.state.stages, retry);
    this.state.skips = this.state.skips.filter((skip) => skip.node !== node);
    this.note({ action: 'retry', by, reason, node });
    for (const [cluster, { unanswered = [] }] of this.#outcomes)
      for (const why of unanswered) this.pause(`${cluster}: ${why}`);
  }

  /** Or an old run, retried, would be a way round a rule that the fleet file has gained since. */
  async #rereadApprovals(): Promise<void> {
    const present = await activity('listStages')({ kind: this.state.request.kind });
    for (const stage of this.state.stages) {
      const guarded = present.find(
        ({ approval, clusters }) => approval && clusters.some((name) => stage.clusters.includes(name)),
      );
      if (guarded) stage.approval = guarded.approval;
    }
  }

  get #outcomes(): [string, ClusterOutcome][] {
    return this.state.stages.flatMap(({ outcomes }) => Object.entries(outcomes));
  }

  #changed(rebaseline = false): void {
    // By the clock, so that a cluster does not take what it is told after a reset for old news.
    this.#counters.sequence = Math.max(this.#counters.sequence + 1, Date.now());
    for (const [cluster, stage] of this.#running) {
      this.tell(cluster, controlSignal, {
        ...this.#counters,
        stop: this.#stop,
        paused: this.isHeld(stage),
        rebaseline,
      });
    }
    this.#show();
  }

  #show(): void {
    const { state } = this;
    const stopping = { halt: 'halting', abort: 'aborting' } as const;
    if (!state.finishedAt) state.state = this.#stop ? stopping[this.#stop] : state.pause ? 'paused' : 'running';
    const waiting = state.stages.find(({ wait }) => wait);
    this.publisher.show(state.state === 'running' && waiting ? waiting.state : state.state, state, [
      state.message,
      state.pause && describeWait(state.pause),
      ...state.stages.map((stage) => {
        const counts = Object.keys(stage.outcomes).length > 0 ? `, ${describeCounts(countsOf([stage]))}` : '';
        return `${stage.name} (${stage.clusters.join(', ')}): ${stage.state}${counts}. ${stage.wait ? describeWait(stage.wait) : ''}`;
      }),
      ...state.stages.flatMap(({ stake = [] }) => stake),
      ...[...this.#waits].map(([cluster, wait]) =>
        wait && this.isRunning(cluster) ? `${cluster}: ${wait}` : undefined,
      ),
    ]);
  }
}
