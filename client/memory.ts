// What the memory guards see and have done, from their memos. It needs neither a worker nor the cluster.

import type { Client } from '@temporalio/client';
import { findExecution } from '../activities/executions.js';
import { ACTION_MEMO, GUARD_MEMO, type GuardAction, type GuardView } from '../core/memory/model.js';
import { STATUS_MEMO } from '../core/run/names.js';
import { MEMORY_GUARD, type StandingInput, type StandingStatus, standingWorkflowId } from '../core/run/standing.js';
import { listExecutions } from './executions.js';
import type { HistoryQuery } from './history.js';
import { listStanding } from './standing.js';

/** Before a guard's first round, it has only its names. */
export type GuardStatus = StandingInput & StandingStatus & Partial<GuardView>;

/** The guards that are running, of one fleet or of all. */
export async function readGuards(client: Client, fleet?: string): Promise<GuardStatus[]> {
  const guards: GuardStatus[] = [];
  for (const input of await listStanding(client, MEMORY_GUARD, fleet)) {
    const { status, memo = {} } = (await findExecution(client, standingWorkflowId(input, MEMORY_GUARD))) ?? {};
    if (status?.name !== 'RUNNING') continue;
    guards.push({ ...input, ...(memo[STATUS_MEMO] as StandingStatus), ...(memo[GUARD_MEMO] as GuardView) });
  }
  return guards.sort((a, b) => a.cluster.localeCompare(b.cluster));
}

/** The latest first. */
export async function readGuardActions(client: Client, query: HistoryQuery): Promise<GuardAction[]> {
  const actions: GuardAction[] = [];
  for await (const { memo } of listExecutions(client, 'memoryActionWorkflow', query)) {
    if (memo?.[ACTION_MEMO]) actions.push(memo[ACTION_MEMO] as GuardAction);
    if (actions.length === query.limit) break;
  }
  return actions.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
}
