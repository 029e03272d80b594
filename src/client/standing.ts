// Starts, lists and cancels the workflows that stand beside each cluster.
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { UsageError } from '../core/errors.js';
import type { Fleet } from '../core/fleet/model.js';
import { clusterQueue, SEARCH_ATTRIBUTES, STATUS_MEMO, searchAttributesOf } from '../core/run/names.js';
import {
  STANDING_KINDS,
  type StandingInput,
  type StandingKind,
  type StandingStatus,
  standingWorkflowId,
} from '../core/run/standing.js';
import { hasSearchAttributes } from '../worker/search-attributes.js';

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

export class Standing {
  readonly #client: Client;
  readonly #fleet: Fleet;

  constructor(client: Client, fleet: Fleet) {
    this.#client = client;
    this.#fleet = fleet;
  }

  /** Every post that the file asks for or Temporal runs. */
  async posts(): Promise<Post[]> {
    const posts: Post[] = [];
    for (const kind of STANDING_KINDS) {
      // The list lags behind a start, so the file's own clusters are asked for directly.
      const clusters = new Set([...Object.keys(this.#fleet.clusters), ...(await this.#listedClusters(kind))]);
      posts.push(...(await Promise.all([...clusters].map((cluster) => this.#post(kind, cluster)))));
    }
    return posts.filter(({ wanted, status }) => wanted ?? status);
  }

  async start({ kind, cluster, isStopping }: Post): Promise<void> {
    const input: StandingInput = { fleet: this.#fleet.name, cluster };
    await this.#client.workflow.start(kind.workflowType, {
      workflowId: standingWorkflowId(input, kind),
      // With no worker, a cancelled workflow stays open, and would end as soon as one came.
      workflowIdConflictPolicy: isStopping ? 'TERMINATE_EXISTING' : 'USE_EXISTING',
      taskQueue: clusterQueue(input.fleet, cluster),
      args: [input],
      memo: { [OWNER_MEMO]: input.fleet },
      typedSearchAttributes: searchAttributesOf(input),
    });
  }

  async cancel({ kind, cluster }: Post): Promise<void> {
    await this.#client.workflow.getHandle(standingWorkflowId({ fleet: this.#fleet.name, cluster }, kind)).cancel();
  }

  async #post(kind: StandingKind, cluster: string): Promise<Post> {
    const settings = this.#fleet.clusters[cluster];
    const wanted = settings && kind.describe(settings);
    const post = { name: `${cluster}/${kind.name}`, cluster, kind, wanted, isStopping: false };
    const execution = await findStanding(this.#client, { fleet: this.#fleet.name, cluster }, kind);
    if (execution?.status.name !== 'RUNNING') return post;
    if (execution.type !== kind.workflowType || execution.memo?.[OWNER_MEMO] !== this.#fleet.name) {
      if (!wanted) return post;
      throw new UsageError(
        `Temporal runs a workflow ${execution.workflowId} that Slipway did not start. End it, or rename the fleet.`,
      );
    }
    if (execution.raw.workflowExtendedInfo?.cancelRequested) return { ...post, isStopping: true };
    return { ...post, status: (execution.memo[STATUS_MEMO] as StandingStatus | undefined) ?? {} };
  }

  async #listedClusters({ workflowType }: StandingKind): Promise<string[]> {
    if (!(await hasSearchAttributes(this.#client))) return [];
    const ofFleet = `${SEARCH_ATTRIBUTES.fleet} = ${JSON.stringify(this.#fleet.name)}`;
    const query = `WorkflowType = '${workflowType}' AND ExecutionStatus = 'Running' AND ${ofFleet}`;
    const clusters: string[] = [];
    for await (const { workflowId } of this.#client.workflow.list({ query })) {
      clusters.push(workflowId.slice(this.#fleet.name.length + 1, workflowId.lastIndexOf('/')));
    }
    return clusters;
  }
}

/** The latest execution, running or not. Its memo can be read with no worker. */
export function findStanding(
  client: Client,
  input: StandingInput,
  kind: StandingKind,
): Promise<WorkflowExecutionDescription | undefined> {
  return client.workflow
    .getHandle(standingWorkflowId(input, kind))
    .describe()
    .catch((error) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)));
}
