// Starts, lists and cancels the workflows that stand beside each cluster.

import type { Client } from '@temporalio/client';
import { findExecution } from '../activities/executions.js';
import { UsageError } from '../core/errors.js';
import type { Fleet } from '../core/fleet/model.js';
import { clusterQueue, STATUS_MEMO, searchAttributesOf } from '../core/run/names.js';
import {
  STANDING_KINDS,
  type StandingInput,
  type StandingKind,
  type StandingStatus,
  standingWorkflowId,
} from '../core/run/standing.js';
import { listExecutions } from './executions.js';

/** In the memo of every schedule and standing workflow that we make. No other is ever changed or removed. */
export const OWNER_MEMO = 'slipwayFleet';

/** One kind on one cluster, as the file and Temporal each have it. */
export interface Post {
  /** Such as `prod/inventory`. */
  name: string;
  cluster: string;
  kind: StandingKind;
  /** What the file asks for, if anything. */
  wanted?: string;
  /** Set while the workflow runs and has not been told to stop. */
  status?: StandingStatus;
  isStopping: boolean;
}

/** Every post that the file asks for or Temporal runs. */
export async function readPosts(client: Client, fleet: Fleet): Promise<Post[]> {
  const posts: Post[] = [];
  for (const kind of STANDING_KINDS) {
    // The list lags behind a start, so the file's own clusters are asked for directly.
    const listed = await listStanding(client, kind, fleet.name);
    const clusters = new Set([...Object.keys(fleet.clusters), ...listed.map(({ cluster }) => cluster)]);
    posts.push(...(await Promise.all([...clusters].map((cluster) => readPost(client, fleet, kind, cluster)))));
  }
  return posts.filter(({ wanted, status }) => wanted ?? status);
}

/** Starts the post's workflow if the file wants one, and cancels it if not. */
export async function applyPost(client: Client, fleet: string, post: Post): Promise<void> {
  const { kind, cluster, wanted, status, isStopping } = post;
  const input: StandingInput = { fleet, cluster };
  const workflowId = standingWorkflowId(input, kind);
  if (!wanted) return void (await client.workflow.getHandle(workflowId).cancel());
  if (status) return;
  await client.workflow.start(kind.workflowType, {
    workflowId,
    // With no worker, a cancelled workflow stays open, and would end as soon as one came.
    workflowIdConflictPolicy: isStopping ? 'TERMINATE_EXISTING' : 'USE_EXISTING',
    taskQueue: clusterQueue(fleet, cluster),
    args: [input],
    memo: { [OWNER_MEMO]: fleet },
    typedSearchAttributes: searchAttributesOf(input),
  });
}

async function readPost(client: Client, fleet: Fleet, kind: StandingKind, cluster: string): Promise<Post> {
  const settings = fleet.clusters[cluster];
  const wanted = settings && kind.describe(settings);
  const post = { name: `${cluster}/${kind.name}`, cluster, kind, wanted, isStopping: false };
  const execution = await findExecution(client, standingWorkflowId({ fleet: fleet.name, cluster }, kind));
  if (execution?.status.name !== 'RUNNING') return post;
  if (execution.type !== kind.workflowType || execution.memo?.[OWNER_MEMO] !== fleet.name) {
    if (!wanted) return post;
    throw new UsageError(
      `Temporal runs a workflow ${execution.workflowId} that Slipway did not start. End it, or rename the fleet.`,
    );
  }
  if (execution.raw.workflowExtendedInfo?.cancelRequested) return { ...post, isStopping: true };
  return { ...post, status: (execution.memo[STATUS_MEMO] as StandingStatus | undefined) ?? {} };
}

/** Those that Temporal lists as running, of one fleet or of all. The list lags. */
export async function listStanding(client: Client, kind: StandingKind, fleet?: string): Promise<StandingInput[]> {
  // Both executions around a continue-as-new may be listed.
  const ids = new Set<string>();
  for await (const { workflowId } of listExecutions(client, kind.workflowType, { fleet, running: true }))
    ids.add(workflowId);
  return [...ids].map((id) => {
    const [name = '', ...cluster] = id.split('/').slice(0, -1);
    return { fleet: name, cluster: cluster.join('/') };
  });
}
