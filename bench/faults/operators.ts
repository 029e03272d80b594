// Two operators who start runs on nodes of their own choosing, and deal with what those runs leave behind.

import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { startRollout } from '../../client/runs.js';
import { isOver, nodesOf, type RunStatus, runStateOf } from '../../client/status.js';
import { MINUTE, type Millis, SECOND } from '../../core/duration.js';
import { messageOf, UsageError } from '../../core/errors.js';
import type { RunRequest } from '../../core/run/request.js';
import { Dice } from './dice.js';
import { recordsIn } from './meddling.js';
import { recover } from './recovery.js';
import { BLOCKED_NODE, CLUSTER, FLEET, rebootsSoFar, type Site } from './site.js';

export interface Logbook {
  runs: number;
  /** Runs that started while another was going. */
  overlapping: number;
  unended: string[];
  /** One entry for each quarantined or failed node that a retry took up. */
  retries: { run: string; node: string }[];
  releases: number;
  recoveries: number;
  /** Why runs paused by themselves. */
  pauses: string[];
}

const ORDER = { by: { name: 'operator', authenticated: false } };
const LONGEST_RUN = 5 * MINUTE;
const LONGEST_OUTAGE = 2 * MINUTE;
const LOOK_EVERY = 300;
/** A run starts nodes early only once it has the whole budget, so some runs are alone until their first reboot. */
const HEAD_START_EVERY = 6;

export class Operators {
  readonly logbook: Logbook = {
    runs: 0,
    overlapping: 0,
    unended: [],
    retries: [],
    releases: 0,
    recoveries: 0,
    pauses: [],
  };
  readonly #site: Site;
  readonly #going = new Map<string, string[]>();
  /** The reboots that no run has been asked for yet. */
  #wanted = 0;
  #fruitless = 0;
  #hasHeadStart = () => false;
  #endsAt = Infinity;

  constructor(site: Site) {
    this.#site = site;
  }

  /**
   * Until machines have been rebooted this often, or `limit` has passed and what was going is aborted. The second operator
   * rests between runs, so some go alone.
   */
  async work(reboots: number, seed: number, limit: Millis = Infinity): Promise<void> {
    this.#endsAt = Date.now() + limit;
    this.#wanted = reboots;
    await Promise.all([this.#shift(new Dice(seed, 'first'), 0), this.#shift(new Dice(seed, 'second'), 6 * SECOND)]);
  }

  get going(): string[] {
    return [...this.#going.keys()];
  }

  /** Whether there was a run that took the order. */
  async abortOne(dice: Dice): Promise<boolean> {
    if (this.#going.size === 0) return false;
    const run = dice.pick(this.going);
    this.#site.journal.note(`aborting ${run}`);
    return this.#site.slipway.steer.abort(run, ORDER).then(
      () => true,
      () => false,
    );
  }

  /** One run from its start to its end, with a retry if it halts, and then whatever is left put back. */
  async maintain(nodes: string[], { wouldRetry = false, wouldRecover = false } = {}): Promise<void> {
    const run = `${FLEET}/run-${++this.logbook.runs}`;
    if (this.#going.size > 0) this.logbook.overlapping++;
    this.#going.set(run, nodes);
    this.#site.journal.note(`starting ${run} on ${nodes.join(' ')}`);
    await this.#start(run, nodes);
    let status = await this.#follow(run);
    if (status?.state === 'halted' && wouldRetry && !this.isTimeUp) {
      this.#site.journal.note(`retrying ${run}`);
      this.logbook.retries.push(...troubled(status).map((node) => ({ run, node })));
      await patiently(() => this.#site.slipway.steer.retry(run, ORDER).catch(unlessRefused));
      status = await this.#follow(run);
    }
    if (!status || !(await this.#tidy(nodes, troubled(status), wouldRecover))) this.logbook.unended.push(run);
    this.#going.delete(run);
  }

  get #isFinished(): boolean {
    if (this.#fruitless > 10) throw new Error('Ten runs in a row have rebooted nothing.');
    return this.logbook.unended.length > 0 || (!this.#wantsMore && this.#going.size === 0);
  }

  get #wantsMore(): boolean {
    return this.#wanted > 0 && !this.isTimeUp;
  }

  get isTimeUp(): boolean {
    return Date.now() > this.#endsAt;
  }

  async #shift(dice: Dice, longestRest: number): Promise<void> {
    const site = this.#site;
    while (!this.#isFinished) {
      const goesFirst = this.logbook.runs % HEAD_START_EVERY === 0;
      if (!this.#wantsMore || (goesFirst && this.#going.size > 0) || this.#hasHeadStart()) {
        await sleep(LOOK_EVERY);
        continue;
      }
      const taken = [...this.#going.values()].flat();
      const free = site.nodes.filter((node) => !taken.includes(node));
      const size = Math.min(this.#wanted, Math.floor(site.nodes.length / 2));
      // With the cordoned node among them, there are places for all that the run has in flight.
      const first = goesFirst ? [site.cordoned] : [];
      const nodes = [
        ...first,
        ...dice.take(
          size - first.length,
          free.filter((node) => !first.includes(node)),
        ),
      ];
      const blocked = !taken.includes(BLOCKED_NODE) && this.logbook.runs % 3 === 0 ? [BLOCKED_NODE] : [];
      const before = rebootsSoFar(site, nodes);
      if (goesFirst) this.#hasHeadStart = () => rebootsSoFar(site, nodes) === before;
      this.#wanted -= nodes.length;
      await this.maintain([...nodes, ...blocked], { wouldRetry: dice.below(3) > 0, wouldRecover: true });
      if (goesFirst) this.#hasHeadStart = () => false;
      const rebooted = rebootsSoFar(site, nodes) - before;
      this.#wanted += nodes.length - rebooted;
      this.#fruitless = rebooted > 0 ? 0 : this.#fruitless + 1;
      if (this.#wantsMore) await sleep(dice.below(longestRest));
    }
  }

  #start(run: string, nodes: string[]): Promise<void> {
    const request: RunRequest = {
      ...{ kind: 'maintain', fleet: FLEET, clusters: [CLUSTER] },
      ...{ selection: { nodes }, overrides: [], requestedBy: ORDER.by },
    };
    return patiently(() =>
      startRollout(this.#site.slipway.client, run, request).catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      }),
    );
  }

  /** The run's last status, or nothing if it does not end. */
  async #follow(run: string): Promise<RunStatus | undefined> {
    const { client, runs, steer } = this.#site.slipway;
    for (const deadline = Date.now() + LONGEST_RUN; Date.now() < deadline; await sleep(LOOK_EVERY)) {
      const execution = await patiently(() => client.workflow.getHandle(run).describe());
      const state = runStateOf(execution);
      if (execution.closeTime && isOver(state)) return this.#noteEnd(await patiently(() => runs.status(run)));
      if (this.isTimeUp && state.state === 'running') await steer.abort(run, ORDER).catch(() => {});
      if (!state.pause) continue;
      this.logbook.pauses.push(state.pause.on);
      await patiently(() => steer.resume(run, ORDER).catch(unlessRefused));
    }
    return undefined;
  }

  #noteEnd(status: RunStatus): RunStatus {
    const { journal } = this.#site;
    journal[status.state === 'halted' ? 'alert' : 'note'](`${status.id} ${status.state}. ${status.message ?? ''}`);
    for (const { name, state, message } of nodesOf(status))
      if (state === 'failed' || state === 'quarantined') journal.alert(`${name} ${state}. ${message}`);
    return status;
  }

  /** Releases what the run has parked, and recovers what a terminated workflow has left. Returns whether that worked. */
  async #tidy(nodes: string[], troubled: string[], wouldRecover: boolean): Promise<boolean> {
    const { slipway, journal } = this.#site;
    const isBusy = (node: string) =>
      slipway.client.workflow
        .getHandle(`${FLEET}/${CLUSTER}/node/${node}`)
        .describe()
        .then(
          ({ closeTime }) => !closeTime,
          (error) => !(error instanceof WorkflowNotFoundError),
        );
    const release = (node: string) =>
      slipway.steer.release({ fleet: FLEET, cluster: CLUSTER, node }, ORDER).then(
        () => this.logbook.releases++,
        () => {},
      );
    let parked = troubled;
    for (const deadline = Date.now() + LONGEST_RUN; Date.now() < deadline; await sleep(LOOK_EVERY)) {
      if ((await Promise.all(nodes.map(isBusy))).includes(true)) continue;
      await Promise.all(parked.map(release));
      parked = [];
      const { marked, placed } = await patiently(() => recordsIn(this.#site));
      const left = nodes.filter((node) => marked.includes(node) || placed.includes(node));
      if (left.length === 0 || !wouldRecover) return true;
      const recovered = await recover(this.#site, left).catch((error) => void journal.note(messageOf(error)));
      journal.note(`of ${left.join(' ')}, recovered: ${recovered?.join(' ')}`);
      this.logbook.recoveries += recovered?.length ?? 0;
    }
    return false;
  }
}

/** Rides out a restart of Temporal. */
export async function patiently<T>(ask: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + LONGEST_OUTAGE; ; await sleep(SECOND)) {
    try {
      return await ask();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

function troubled(status: RunStatus): string[] {
  return nodesOf(status).flatMap(({ name, state }) => (state === 'quarantined' || state === 'failed' ? name : []));
}

function unlessRefused(error: unknown): undefined {
  if (error instanceof UsageError) return undefined;
  throw error;
}
