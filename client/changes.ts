// What the watchers have found, from their memos. It needs a Temporal server, and no worker.

import type { Client } from '@temporalio/client';
import { findExecution } from '../activities/executions.js';
import { type Timestamp, timestamp } from '../core/duration.js';
import type { Upcoming } from '../core/inventory/announcements.js';
import type { Change } from '../core/inventory/model.js';
import { CHANGES_MEMO, UPCOMING_MEMO } from '../core/inventory/watch.js';
import { STATUS_MEMO } from '../core/run/names.js';
import { INVENTORY, type StandingStatus, standingWorkflowId } from '../core/run/standing.js';
import { listExecutions } from './executions.js';

export interface ChangeQuery {
  fleet: string;
  clusters: string[];
  since?: Timestamp;
}

export interface WatcherStatus extends StandingStatus {
  cluster: string;
  /** Without this, no changes means only that nobody has looked. */
  watching: boolean;
}

export interface ChangeReport {
  /** The oldest first. */
  changes: Change[];
  upcoming: Upcoming[];
  watchers: WatcherStatus[];
}

export async function readChanges(client: Client, query: ChangeQuery): Promise<ChangeReport> {
  const reports = await Promise.all(query.clusters.map((cluster) => readCluster(client, cluster, query)));
  return {
    changes: reports.flatMap(({ changes }) => changes).sort((a, b) => Date.parse(a.at) - Date.parse(b.at)),
    upcoming: reports.flatMap(({ upcoming }) => upcoming),
    watchers: reports.flatMap(({ watchers }) => watchers),
  };
}

async function readCluster(client: Client, cluster: string, query: ChangeQuery): Promise<ChangeReport> {
  const { fleet, since = timestamp(0) } = query;
  const watcher = await findExecution(client, standingWorkflowId({ fleet, cluster }, INVENTORY));
  if (!watcher) return { changes: [], upcoming: [], watchers: [{ cluster, watching: false }] };

  const memos = [];
  // A page may be large, and an answer has a limit.
  const pages = listExecutions(client, 'changesWorkflow', { fleet, clusters: [cluster], since }, 20);
  for await (const { memo } of pages) memos.push(memo);
  const changes = new Map<string, Change>();
  for (const memo of [...memos, watcher.memo]) {
    for (const change of (memo?.[CHANGES_MEMO] ?? []) as Change[]) {
      if (change.at >= since && !changes.has(change.id)) changes.set(change.id, change);
    }
  }
  const watching = watcher.status.name === 'RUNNING' && !watcher.raw.workflowExtendedInfo?.cancelRequested;
  return {
    changes: [...changes.values()],
    upcoming: watching ? ((watcher.memo?.[UPCOMING_MEMO] ?? []) as Upcoming[]) : [],
    watchers: [{ cluster, watching, ...(watcher.memo?.[STATUS_MEMO] as StandingStatus | undefined) }],
  };
}
