import type { Client } from '@temporalio/client';
import type { Fleet } from '../core/fleet/model.js';
import type { GuardAction } from '../core/memory/model.js';
import type { NodeRecord } from '../core/run/node.js';
import type { Actor } from '../core/run/request.js';
import { ensureSearchAttributes } from '../worker/search-attributes.js';
import type { Trust } from '../worker/trust/admission.js';
import { localActor } from './actor.js';
import { type ChangeQuery, type ChangeReport, readChanges } from './changes.js';
import { type HistoryEntry, type HistoryQuery, readHistory } from './history.js';
import { type GuardStatus, readGuardActions, readGuards } from './memory.js';
import type { Work } from './request.js';
import { handleFor, type Run, type Why } from './run.js';
import { Runs } from './runs.js';
import { Schedules } from './schedules.js';
import { Steering, type Subject } from './steering.js';

/** The facade of the library and the CLI alike: all that goes through Temporal, in one person's name. */
export class Slipway {
  readonly client: Client;
  readonly by: Actor;
  readonly runs: Runs;
  readonly steer: Steering;
  readonly #trust?: Trust;

  constructor(client: Client, by: Actor = localActor(), trust?: Trust) {
    this.#trust = trust;
    this.client = client;
    this.by = by;
    this.runs = new Runs(client);
    this.steer = new Steering(client, this.runs);
  }

  /** Gives the run that is under way for the same work, if there is one. */
  async start(work: Work): Promise<Run> {
    await ensureSearchAttributes(this.client);
    return this.run(await this.runs.startOrJoin({ ...work, requestedBy: this.by }));
  }

  run(id: string): Run {
    return handleFor(this, id);
  }

  release(subject: Subject, { reason }: Why): Promise<NodeRecord> {
    return this.steer.release(subject, { by: this.by, reason });
  }

  /** What the inventory watchers have found. */
  changes(query: ChangeQuery): Promise<ChangeReport> {
    return readChanges(this.client, query);
  }

  /** What Slipway has done to nodes, the latest first. */
  history(query: HistoryQuery = {}): Promise<HistoryEntry[]> {
    return readHistory(this.client, query);
  }

  /** The running memory guards, of one fleet or of all. */
  memoryGuards(fleet?: string): Promise<GuardStatus[]> {
    return readGuards(this.client, fleet);
  }

  /** What the memory guards have done and reported, the latest first. */
  memoryActions(query: HistoryQuery = {}): Promise<GuardAction[]> {
    return readGuardActions(this.client, query);
  }

  schedules(fleet: Fleet): Schedules {
    return new Schedules(this.client, fleet, this.#trust);
  }
}
