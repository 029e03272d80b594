// A cluster's latest maintenance, from which estimates learn.
import type { Client } from '@temporalio/client';
import { getOrAdd } from '../core/collections.js';
import { DAY, SECOND, timestamp } from '../core/duration.js';
import { type Paces, pacesOf, type Subject } from '../core/plan/pace.js';
import { STATUS_MEMO } from '../core/run/names.js';
import type { NodeRecord } from '../core/run/node.js';
import { queryFor } from '../core/run/query.js';

const MOST_RECORDS = 60;
const OLDEST = 90 * DAY;
const KEPT_FOR = 5 * SECOND;
const PATIENCE = 5 * SECOND;

export class RecentRecords {
  readonly #client: Client | undefined;
  readonly #where: { fleet: string; clusters: string[] };
  readonly #paces = new Map<string, Paces>();
  #records: NodeRecord[] = [];
  #reading?: Promise<void>;
  #readAt = 0;

  /** With no client there are none. */
  constructor(client: Client | undefined, fleet: string, cluster: string) {
    this.#client = client;
    this.#where = { fleet, clusters: [cluster] };
  }

  /** A plan asks for each of thousands of nodes, and nearly all are alike. */
  async paces(subject: Subject): Promise<Paces> {
    if (this.#client && Date.now() - this.#readAt > KEPT_FOR) {
      this.#reading ??= this.#read(this.#client);
      await this.#reading;
    }
    return getOrAdd(this.#paces, JSON.stringify(subject), () => pacesOf(this.#records, subject));
  }

  /** A list that fails leaves the last one in place, as an estimate must not hold up the work. */
  async #read(client: Client): Promise<void> {
    this.#records = await client
      .withDeadline(Date.now() + PATIENCE, () => this.#list(client))
      .catch(() => this.#records);
    this.#paces.clear();
    this.#readAt = Date.now();
    this.#reading = undefined;
  }

  async #list(client: Client): Promise<NodeRecord[]> {
    const since = timestamp(Date.now() - OLDEST);
    const query = queryFor('nodeWorkflow', { ...this.#where, since, running: false, skipped: false });
    const records: NodeRecord[] = [];
    for await (const { memo } of client.workflow.list({ query, pageSize: MOST_RECORDS })) {
      const record = memo?.[STATUS_MEMO] as NodeRecord | undefined;
      if (Array.isArray(record?.steps) && records.push(record) === MOST_RECORDS) break;
    }
    return records;
  }
}
