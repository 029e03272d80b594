import { CancelledFailure, setHandler, workflowInfo } from '@temporalio/workflow';
import type { ClusterActivities } from '../../activities/index.js';
import { drain } from '../../core/drain.js';
import { timestamp } from '../../core/duration.js';
import type { Policy } from '../../core/fleet/model.js';
import type { Reason } from '../../core/reason.js';
import type { NodeInput, NodeJob, NodeRecord, Outcome } from '../../core/run/node.js';
import type { Past } from '../../core/run/past.js';
import type { Stop } from '../../core/run/progress.js';
import type { TerminationNotice } from '../../core/termination.js';
import { activity } from '../activities.js';
import { holdBackSignal, stopSignal, terminateSignal, turnSignal } from '../messages.js';
import { Publisher } from '../publish.js';
import { cancelWhen, causeOf } from '../scopes.js';
import { type ActivityStep, newRecord, noteResult, PURPOSES, type ResultOf } from './record.js';

export interface Ending {
  outcome: Outcome;
  message: string;
  reasons?: Reason[];
  isPutBack?: boolean;
}

type ArgumentsOf<Name extends ActivityStep> =
  Parameters<ClusterActivities[Name]> extends [NodeJob, ...infer Rest] ? Rest : never;

/** One node's work as it goes: its record, the orders that it has had, and its steps. */
export class NodeRun {
  readonly record: NodeRecord;
  readonly publisher: Publisher;
  readonly notices: TerminationNotice[];
  job!: NodeJob;
  stop?: Stop;
  past?: Past;
  isHeldBack = false;
  hasTurn: boolean;
  mayHavePlace = false;
  /** Slipway itself is having the machine removed, so a notice of its termination overtakes nothing. */
  isLeaving = false;

  constructor(readonly input: NodeInput) {
    const { fleet, cluster, node, mandate, notices = [] } = input;
    this.record = newRecord(workflowInfo().runId, input);
    this.publisher = new Publisher({ fleet, cluster, node, run: mandate.run });
    this.notices = [...notices];
    this.hasTurn = !input.ahead;
    setHandler(stopSignal, (stop) => {
      this.stop ??= stop;
    });
    setHandler(holdBackSignal, () => {
      this.isHeldBack = true;
    });
    setHandler(turnSignal, () => {
      this.hasTurn = true;
    });
    setHandler(terminateSignal, (notice) => {
      if (!this.notices.some(({ id }) => id === notice.id)) this.notices.push(notice);
    });
  }

  get hooks(): Policy['hooks'] {
    return this.job.policy.hooks;
  }

  get isOvertaken(): boolean {
    return this.input.mode !== 'terminate' && !this.isLeaving && this.notices.length > 0;
  }

  /** Runs one step as an activity of the same name, and keeps the record of it. */
  async step<Name extends ActivityStep>(name: Name, ...rest: ArgumentsOf<Name>): Promise<ResultOf<Name>> {
    if (this.isOvertaken) throw new CancelledFailure('Overtaken by a termination');
    this.enter(name);
    const summary = PURPOSES[name] ?? `hook ${rest[0]}`;
    const result = await Reflect.apply(activity(name, { summary }), undefined, [this.job, ...rest]);
    noteResult(this.record, name, result);
    return result;
  }

  /** deregister, wait-for-drain, cordon, evict. With nothing to wait for, the wait is on the record and is no activity. */
  drain(from?: 'cordon'): Promise<void> {
    let last: unknown;
    return drain(async (name) => {
      if (name === 'wait-for-drain' && last === 'none') {
        this.enter(name);
        noteResult(this.record, name, last);
      } else last = await this.step(name);
    }, from);
  }

  enter(name: NodeRecord['steps'][number]['name']): void {
    const last = this.record.steps.at(-1);
    if (last?.name === name) return;
    if (last) last.finishedAt = timestamp();
    this.record.steps.push({ name, startedAt: timestamp() });
    this.show(name);
  }

  /** An abort or a skip interrupts only this part. */
  unlessStopped(work: () => Promise<void>): Promise<void> {
    return cancelWhen(() => this.stop !== undefined, work);
  }

  warn(error: unknown): void {
    this.record.warnings.push(causeOf(error).message);
  }

  show(step: string, detail?: string): void {
    const { steps, message, warnings, reboot, run } = this.record;
    const story = steps.map(({ name }) => name).join(' → ');
    const facts = [`Steps: ${story}`, `Reboot: ${reboot}`, `Run: ${run}`];
    this.publisher.show(step, this.record, [`Now: ${step}`, detail, message, ...facts, ...warnings]);
  }
}
