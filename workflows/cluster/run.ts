import { condition, getExternalWorkflowHandle, patched, setHandler } from '@temporalio/workflow';
import { DAY, type Millis, SECOND, timestamp } from '../../core/duration.js';
import type { NodeInput, NodeSummary } from '../../core/run/node.js';
import type { ClusterProgress, InFlight, Stop } from '../../core/run/progress.js';
import { unitOf, type Wait } from '../../core/run/request.js';
import {
  type ClusterInput,
  type ClusterResult,
  type ClusterStatus,
  describeCounts,
  type Ending,
} from '../../core/run/state.js';
import {
  describeUntested,
  isOver,
  isQueued,
  launch,
  leftOut,
  noteUntested,
  obey,
  requeue,
  settle,
  toleratedIn,
} from '../../core/run/transitions.js';
import { mayGoAhead, nextAhead, nextNode } from '../../core/run/turns.js';
import { count, listSome } from '../../core/text.js';
import { activity, keepsVigils, vigil } from '../activities.js';
import {
  clusterWaitSignal,
  controlSignal,
  holdBackSignal,
  isQueuedQuery,
  nodeFinishedSignal,
  requeueSignal,
  skipNodeSignal,
  stopSignal,
  troubleSignal,
  turnSignal,
} from '../messages.js';
import { describeWait, Publisher } from '../publish.js';
import { causeOf, dropWhen } from '../scopes.js';
import { NodeWorkflows } from './nodes.js';

export const LOOK_FOR_LOST_AFTER: Millis = 20 * SECOND;
const ABORT: Stop = { outcome: 'aborted', why: 'The run was aborted.' };

/** The cluster workflow's dealings with its nodes and its rollout. */
export class ClusterRun {
  readonly input: ClusterInput;
  readonly progress: ClusterProgress;
  readonly publisher: Publisher;
  readonly #nodes: NodeWorkflows;
  #wait?: Wait;
  #isFinishing = false;

  constructor(input: ClusterInput, progress: ClusterProgress) {
    this.input = input;
    this.progress = progress;
    this.publisher = new Publisher({ fleet: input.request.fleet, run: input.mandate.run, cluster: input.cluster });
    this.#nodes = new NodeWorkflows(input, progress, this.publisher.errands);
    setHandler(isQueuedQuery, (node) => isQueued(progress, node));
    setHandler(nodeFinishedSignal, (summary) => {
      const isExpected = ({ node, id = summary.id }: InFlight) =>
        node === summary.node && [summary.id, summary.firstId].includes(id);
      if (progress.inFlight.some(isExpected)) this.settle(summary);
    });
    setHandler(controlSignal, ({ rebaseline, ...control }) => {
      obey(progress, control);
      if (control.stop === 'abort') this.abort();
      this.#holdBack();
      if (rebaseline) progress.stale ??= 'baseline';
    });
    setHandler(skipNodeSignal, ({ node, why }) => {
      if (isQueued(progress, node)) this.settle(leftOut(node, why));
      const entry = progress.inFlight.find((candidate) => candidate.node === node);
      if (!entry) return;
      entry.skip = { outcome: 'skipped', why };
      this.#stopNode(entry, entry.skip);
    });
    setHandler(requeueSignal, (node) => {
      if (!this.#isFinishing) requeue(progress, node);
    });
    // A retry is no resume, and accepts no version.
    if (!progress.needsResume) for (const why of describeUntested(progress)) this.pause(why);
    this.#show();
  }

  abort(): void {
    this.progress.control.stop = 'abort';
    for (const entry of this.progress.inFlight) this.#stopNode(entry, ABORT);
  }

  pause(why: string): void {
    this.progress.needsResume = true;
    this.#holdBack();
    this.#tellRollout('pause', why);
  }

  /** Sends the nodes that are ahead back into their balancers. Returns whether there were any. */
  recallAhead(): boolean {
    const ahead = this.progress.inFlight.filter(({ isAhead }) => isAhead);
    this.#sendBack(ahead);
    return ahead.length > 0;
  }

  showWait(wait: Omit<Wait, 'since'> | undefined): void {
    const [wasWaiting, former] = [this.progress.waitingSince !== undefined, JSON.stringify(this.#wait)];
    this.#wait = wait && { ...wait, since: this.progress.waitingSince ?? timestamp() };
    this.progress.waitingSince = this.#wait?.since;
    const isNews = wait ? former !== JSON.stringify(this.#wait) : wasWaiting;
    if (isNews && patched('tells-run-of-waits')) {
      const news = { cluster: this.input.cluster, wait: this.#wait && describeWait(this.#wait) };
      this.publisher.errands.add(() =>
        getExternalWorkflowHandle(this.input.mandate.run).signal(clusterWaitSignal, news),
      );
    }
    this.#show();
  }

  async start(node: string, ahead?: NodeInput['ahead']): Promise<void> {
    const { progress } = this;
    const waiting = progress.inFlight.find((entry) => entry.node === node);
    if (waiting) {
      waiting.isAhead = undefined;
      return this.#nodes.signal(waiting, turnSignal);
    }
    if (!progress.startedAt)
      this.publisher.emit(
        'cluster.started',
        `${this.input.cluster}: work on ${count(progress.total, unitOf(this.input.request))} begins.`,
      );
    progress.startedAt ??= timestamp();
    const turn = ahead ? { ahead } : { mayGoAhead: mayGoAhead(progress) || undefined };
    const entry = launch(progress, node, ahead && true);
    entry.id = await this.#nodes.start(node, turn);
    if (entry.id === undefined) {
      const message = `${node}: another run is working on it. See slipway status.`;
      this.settle({ node, outcome: 'skipped', code: 'busy', again: 'last', message });
    } else if (progress.control.stop === 'abort') this.#stopNode(entry, ABORT);
    else if (entry.skip) this.#stopNode(entry, entry.skip);
    this.#holdBack();
    this.showWait(undefined);
  }

  /** Nodes report by signal, which follows this workflow into its next history. One that cannot is found by looking. */
  async awaitChange(): Promise<void> {
    const { progress } = this;
    this.showWait(undefined);
    const hasChanged = () => isOver(progress) || (nextNode(progress) ?? nextAhead(progress)) !== undefined;
    if (await condition(hasChanged, progress.inFlight.length > 0 ? LOOK_FOR_LOST_AFTER : DAY)) return;
    await (keepsVigils() ? dropWhen(hasChanged, () => this.settleLost()) : this.settleLost());
  }

  /** Waits until the workflow of a node in flight has ended. */
  async settleLost(): Promise<void> {
    const { progress } = this;
    if (progress.inFlight.length === 0) return;
    for (const summary of await vigil('findLost')(progress.inFlight).catch(() => [])) {
      if (progress.inFlight.some(({ id }) => id === summary.id)) this.settle(summary);
    }
  }

  settle(summary: NodeSummary): void {
    const { progress } = this;
    const wasStopping = progress.control.stop !== undefined;
    settle(progress, summary);
    const { node, outcome, message } = summary;
    if (progress.control.stop && !wasStopping) {
      this.#holdBack();
      this.#tellRollout(progress.control.stop, `${node} ${outcome}. ${message}`);
    } else if (noteUntested(progress, summary)) this.pause(describeUntested(progress).at(-1) ?? '');
    this.#show();
  }

  async finish(): Promise<ClusterResult> {
    this.#isFinishing = true;
    const { progress, input } = this;
    const { versions, newcomers } = await activity('aftermath')(progress.youngest, !!input.request.upgrade).catch(
      (error) => {
        this.#tellRollout('pause', `The versions that it ended on cannot be read. ${causeOf(error).message}`);
        return { versions: [], newcomers: [] };
      },
    );
    const tolerated = toleratedIn(progress);
    const isCutShort = progress.waves.length > 0 || progress.unfinished.length > tolerated;
    const state: Ending = !isCutShort ? 'done' : progress.control.stop === 'abort' ? 'aborted' : 'halted';
    const joined = newcomers.length > 0 ? ` Joined meanwhile, and not maintained: ${listSome(newcomers)}.` : '';
    const message = `${input.cluster}: ${describeCounts(progress.counts)}.${joined}`;
    this.#wait = undefined;
    this.#show(state, newcomers);
    this.publisher.emit('cluster.finished', message, { severity: state === 'halted' ? 'warning' : 'info' });
    await this.publisher.errands.finished();
    const { identity, counts, baseline } = progress;
    return {
      state,
      identity,
      message,
      counts,
      tolerated,
      versions,
      unanswered: describeUntested(progress),
      baseline,
      progress,
    };
  }

  /** A node that still waits for its place has not begun, and must not while the run is paused or halting. */
  #holdBack(): void {
    const { control, needsResume, inFlight } = this.progress;
    if (control.paused || needsResume || control.stop === 'halt') this.#sendBack(inFlight);
  }

  #sendBack(entries: InFlight[]): void {
    for (const entry of entries.filter(({ id, isHeldBack }) => id && !isHeldBack)) {
      entry.isHeldBack = true;
      this.#nodes.signal(entry, holdBackSignal);
    }
  }

  #stopNode(entry: InFlight, stop: Stop): void {
    this.#nodes.signal(entry, stopSignal, stop);
  }

  #tellRollout(wants: 'halt' | 'abort' | 'pause', why: string): void {
    const trouble = { wants, why: `${this.input.cluster}: ${why}` };
    this.publisher.errands.add(() => getExternalWorkflowHandle(this.input.mandate.run).signal(troubleSignal, trouble));
  }

  #show(state: ClusterStatus['state'] = 'running', newcomers?: string[]): void {
    const { identity, total, counts, inFlight, recent, problems } = this.progress;
    const status: ClusterStatus = {
      state,
      identity,
      total,
      counts,
      inFlight,
      recent,
      problems,
      wait: this.#wait,
      newcomers,
    };
    this.publisher.show(this.#wait ? 'waiting' : state, status, [
      `${describeCounts(counts)} of ${total}`,
      inFlight.length > 0
        ? `In flight: ${listSome(
            inFlight.map(({ node }) => node),
            10,
          )}`
        : undefined,
      this.#wait && describeWait(this.#wait),
      ...problems.map(({ node, outcome, message }) => `${node} ${outcome}. ${message}`),
    ]);
  }
}
