import type { Client } from '@temporalio/client';
import type { Fleet } from '../core/fleet/model.js';
import type { GuardAction } from '../core/memory/model.js';
import { type ChangeQuery, type ChangeReport, readChanges } from './changes.js';
import { type HistoryEntry, type HistoryQuery, readHistory } from './history.js';
import { type GuardStatus, readGuardActions, readGuards } from './memory.js';
import { Runs } from './runs.js';
import { Schedules } from './schedules.js';
import { Steering } from './steering.js';

/** Slipway's operations, over a Temporal client that the caller owns. */
export class Slipway {
  readonly client: Client;
  readonly runs: Runs;
  readonly steer: Steering;

  constructor(client: Client) {
    this.client = client;
    this.runs = new Runs(client);
    this.steer = new Steering(client, this.runs);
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
    return new Schedules(this.client, fleet);
  }
}
