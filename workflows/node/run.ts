import {
  ApplicationFailure,
  CancelledFailure,
  continueAsNew,
  getExternalWorkflowHandle,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { ClusterActivities } from '../../activities/index.js';
import type { Resumption } from '../../activities/steps/ownership.js';
import type { RestoreKind } from '../../activities/steps/restore.js';
import { timestamp } from '../../core/duration.js';
import type { Policy } from '../../core/fleet/model.js';
import type { Remedies } from '../../core/plan/model.js';
import { describeReason, type Reason, readReason, reasonFor } from '../../core/reason.js';
import {
  haltsRun,
  type NodeInput,
  type NodeJob,
  type NodeMode,
  type NodeRecord,
  type Outcome,
  summarize,
  terminationInput,
} from '../../core/run/node.js';
import type { Stop } from '../../core/run/progress.js';
import type { TerminationNotice } from '../../core/termination.js';
import { activity } from '../activities.js';
import { holdBackSignal, nodeFinishedSignal, stopSignal, terminateSignal } from '../messages.js';
import { Publisher } from '../publish.js';
import { cancelWhen, causeOf, dropWhen, shielded } from '../scopes.js';
import {
  type ActivityStep,
  describeWork,
  newRecord,
  noteResult,
  noteResumption,
  PURPOSES,
  type ResultOf,
} from './record.js';

export interface Ending {
  outcome: Outcome;
  message: string;
  reasons?: Reason[];
}

type ArgumentsOf<Name extends ActivityStep> =
  Parameters<ClusterActivities[Name]> extends [NodeJob, ...infer Rest] ? Rest : never;

/** The bookkeeping around one node's steps: its record, its orders, and the ways in which it can end. */
export class NodeRun {
  readonly mode: NodeMode;
  readonly record: NodeRecord;
  readonly notices: TerminationNotice[] = [];
  job!: NodeJob;
  readonly #input: NodeInput;
  readonly #publisher: Publisher;
  #stop?: Stop;
  #isHeldBack = false;
  #mayHavePlace = false;

  constructor(input: NodeInput) {
    const { fleet, cluster, node, mandate } = input;
    this.#input = input;
    this.mode = input.mode;
    this.record = newRecord(workflowInfo().runId, input);
    this.#publisher = new Publisher({ fleet, cluster, node, run: mandate.run });
    this.notices.push(...(input.notices ?? []));
    setHandler(stopSignal, (stop) => {
      this.#stop ??= stop;
    });
    setHandler(holdBackSignal, () => {
      this.#isHeldBack = true;
    });
    setHandler(terminateSignal, (notice) => {
      if (!this.notices.some(({ id }) => id === notice.id)) this.notices.push(notice);
    });
  }

  get hooks(): Policy['hooks'] {
    return this.job.policy.hooks;
  }

  perform(work: (node: NodeRun) => Promise<Ending>): Promise<NodeRecord> {
    const onCancel = () => {
      this.#stop ??= { outcome: 'aborted', why: 'Cancelled in Temporal.' };
    };
    return shielded(onCancel, async () => {
      const { node, named = true, mandate, policy } = this.#input;
      const owner = { id: this.record.id, workflowId: workflowInfo().workflowId, run: mandate.run };
      this.job = {
        node,
        owner,
        named,
        overrides: mandate.overrides,
        policy: policy ?? (await activity('snapshot')({})).policy,
      };

      // A release that is refused is no maintenance, and leaves no record of one.
      if (this.mode === 'release') this.job.uid = await activity('claimParked')(this.job);

      const ending = await dropWhen(
        () => this.#isOvertaken,
        () => work(this),
      ).catch((error) => this.#endingFor(error));
      await this.#finish(
        ending ?? { outcome: 'gone', message: `Overtaken by a termination. ${this.notices[0]?.description}` },
      );

      const [notice, ...others] = this.notices;
      if (notice && this.#isOvertaken) return continueAsNew(terminationInput(this.#input, notice, ...others));
      const { outcome = 'failed', message } = this.record;
      if (haltsRun(outcome)) throw ApplicationFailure.nonRetryable(message, outcome);
      return this.record;
    });
  }

  /** Runs one step as an activity of the same name, and keeps the record of it. */
  async step<Name extends ActivityStep>(name: Name, ...rest: ArgumentsOf<Name>): Promise<ResultOf<Name>> {
    if (this.#isOvertaken) throw new CancelledFailure('Overtaken by a termination');
    this.enter(name);
    const summary = PURPOSES[name] ?? `hook ${rest[0]}`;
    const result = await Reflect.apply(activity(name, { summary }), undefined, [this.job, ...rest]);
    noteResult(this.record, name, result);
    return result;
  }

  enter(name: NodeRecord['steps'][number]['name']): void {
    const last = this.record.steps.at(-1);
    if (last?.name === name) return;
    if (last) last.finishedAt = timestamp();
    this.record.steps.push({ name, startedAt: timestamp() });
    this.#show(name);
  }

  /** Plans, waits for a place in the budget, and plans again, since that wait may have been long. */
  async check(): Promise<Remedies> {
    const plan = await dropWhen(
      () => this.#isHeldBack,
      async () => {
        await this.#plan();
        this.#mayHavePlace = true;
        this.#show('check', 'It waits for a place in the budget; the pending activity says behind which nodes.');
        await activity('takePlace', { summary: 'a place in the budget' })(this.job);
        return this.#plan();
      },
    );
    if (!plan || this.#isHeldBack) throw heldBack(this.job.node, 'had not begun when its run stopped starting nodes');
    const { remedies, staying } = plan;
    Object.assign(this.job, { remedies, staying });
    this.announceStart(
      `Maintenance of ${this.job.node} begins, asked by ${this.record.requestedBy.name} in ${this.record.run}.`,
    );
    return remedies;
  }

  announceStart(message: string): void {
    this.#publisher.emit('node.started', message);
  }

  /** An abort or a skip interrupts only this part. */
  unlessStopped(work: () => Promise<void>): Promise<void> {
    return cancelWhen(() => this.#stop !== undefined, work);
  }

  async mayHaveSentReboot(error: unknown): Promise<boolean> {
    if (this.record.steps.at(-1)?.name !== 'reboot' || causeOf(error).type === 'NodeGone') return false;
    if (!(await activity('wasRebootSent')(this.job).catch(unlessGone))) return false;
    this.record.reboot = 'requested';
    return true;
  }

  async undo(error: unknown): Promise<Ending> {
    if (this.#isOvertaken) throw error;
    const ending = this.#endingFor(error);
    if (!this.#mayHavePlace) return ending;
    if (!this.record.steps.some(({ name }) => name !== 'check')) {
      // Not a step of its own: the node was never touched, and only its place is given back.
      await activity('restore', { summary: 'give back the place' })(this.job, 'untouched');
      return ending;
    }
    const restored = await this.restore('undo');
    if (restored.outcome === 'done') return { ...ending, message: `${ending.message} The node is as it was found.` };
    return restored.outcome === 'gone'
      ? restored
      : { outcome: 'failed', message: `${ending.message} ${restored.message}` };
  }

  async restore(kind: RestoreKind): Promise<Ending> {
    try {
      const { gone } = await this.step('restore', kind);
      if (gone) return { outcome: 'gone', message: `${this.job.node} is no longer in the cluster.` };
      return { outcome: 'done', message: describeWork(this.record) };
    } catch (error) {
      if (this.#isOvertaken) throw error;
      await activity('park')(this.job, 'failed').catch(causeOf);
      const left = `${this.job.node} keeps its mark and its place in the budget until slipway retry, release or recover.`;
      return { outcome: 'failed', message: `The restore did not finish. ${causeOf(error).message} ${left}` };
    }
  }

  /** Leaves the node out of service until an operator comes. */
  async park(outcome: 'held' | 'quarantined', error?: unknown): Promise<Ending> {
    if (error && causeOf(error).type === 'NodeGone') return this.restore('undo');
    const after = await activity('park')(this.job, outcome);
    if (after) noteResult(this.record, 'verify', after);
    const held = `${describeWork(this.record)} It stays out until slipway release ${this.job.node}.`;
    return { outcome, message: error ? causeOf(error).message : held };
  }

  async resume(): Promise<Resumption['from']> {
    this.enter('check');
    const { before, isOut } = this.#input.retry ?? {};
    const { from, uid, boot } = await activity('resume')(this.job, before);
    this.job.uid = uid;
    noteResumption(this.record, { from, boot }, before);
    // It was let past the calendar and the gates only because it was thought to be out of service.
    if (from === 'check' && isOut) throw heldBack(this.job.node, 'is in service again, and starts afresh');
    return from;
  }

  async seize(): Promise<void> {
    this.enter('check');
    this.job.uid = await activity('seize')(this.job);
  }

  warn(error: unknown): void {
    this.record.warnings.push(causeOf(error).message);
  }

  get #isOvertaken(): boolean {
    return this.mode !== 'terminate' && this.notices.length > 0;
  }

  async #plan() {
    const { plan, uid } = await this.step('check');
    this.job.uid = uid;
    if (plan.verdict === 'ready') return plan;
    throw standDown(plan.reasons);
  }

  #endingFor(error: unknown): Ending {
    const { type, message, details } = causeOf(error);
    if (type === 'NodeGone') return { outcome: 'gone', message };
    if (type === 'StandDown')
      return { outcome: 'skipped', message, reasons: (details as [Reason[]])[0].map(readReason) };
    // A passing error that meets a cancellation gets no retry, and is no failure of the node's.
    if (this.#stop && type !== 'Permanent' && type !== 'Usage')
      return { outcome: this.#stop.outcome, message: this.#stop.why };
    return { outcome: 'failed', message: `${this.record.steps.at(-1)?.name ?? 'check'}: ${message}` };
  }

  async #finish({ outcome, message, reasons = [] }: Ending): Promise<void> {
    const { record } = this;
    const finishedAt = timestamp();
    Object.assign(record, { outcome, message, reasons, finishedAt });
    Object.assign(record.steps.at(-1) ?? {}, { finishedAt });
    this.#show(outcome);

    const { reportTo } = this.#input;
    if (reportTo)
      this.#publisher.errands.add(() =>
        getExternalWorkflowHandle(reportTo).signal(nodeFinishedSignal, summarize(record)),
      );
    const text = `${record.node} ${outcome}. ${message}`;
    const severity = haltsRun(outcome) || outcome === 'skipped' ? 'warning' : 'info';
    if (outcome === 'quarantined') this.#publisher.emit('node.quarantined', text, { severity });
    if (reasons.some(({ severity }) => severity === 'blocker'))
      this.#publisher.emit('node.blocked', text, { severity });
    this.#publisher.emit('node.finished', text, { severity, record });
    await this.#publisher.errands.finished();
  }

  #show(step: string, detail?: string): void {
    const { steps, message, warnings, reboot, run } = this.record;
    const story = steps.map(({ name }) => name).join(' → ');
    this.#publisher.show(step, this.record, [
      `Now: ${step}`,
      detail,
      message,
      `Steps: ${story}`,
      `Reboot: ${reboot}`,
      `Run: ${run}`,
      ...warnings,
    ]);
  }
}

function standDown(reasons: Reason[]): ApplicationFailure {
  return ApplicationFailure.nonRetryable(reasons.map(describeReason).join(' '), 'StandDown', reasons);
}

function heldBack(node: string, why: string): ApplicationFailure {
  return standDown([reasonFor({ code: 'held-back' }, { subject: node, message: `${node} ${why}.`, remedy: '' })]);
}

function unlessGone(error: unknown): false {
  if (causeOf(error).type === 'NodeGone') return false;
  throw error;
}
