import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ChildWorkflowCancellationType,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  patched,
  type SignalDefinition,
  sleep,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import { SECOND } from '../../core/duration.js';
import { clusterQueue, nodeWorkflowId, searchAttributesOf } from '../../core/run/names.js';
import type { NodeInput } from '../../core/run/node.js';
import type { ClusterProgress, InFlight } from '../../core/run/progress.js';
import type { ClusterInput } from '../../core/run/state.js';
import type { Wish } from '../../core/upgrade/pool.js';
import { isOfAPool } from '../../core/versions.js';
import { activity } from '../activities.js';
import { turnSignal } from '../messages.js';
import type { Errands } from '../scopes.js';

/** Starts the workflows of a cluster's nodes, and signals them. */
export class NodeWorkflows {
  readonly #input: ClusterInput;
  readonly #progress: ClusterProgress;
  readonly #errands: Errands;

  constructor(input: ClusterInput, progress: ClusterProgress, errands: Errands) {
    this.#input = input;
    this.#progress = progress;
    this.#errands = errands;
  }

  /** Returns the execution's ID, or nothing if another workflow has the node. */
  async start(node: string, turn: Pick<NodeInput, 'ahead' | 'mayGoAhead'>): Promise<string | undefined> {
    const { request, cluster, mandate } = this.#input;
    const { identity, policy, tested } = this.#progress;
    const input = { ...this.#inputFor(node), ...turn };
    const wish: Wish | undefined = request.upgrade && { ...request.upgrade, tested: tested.filter(isOfAPool) };
    const workflowId = nodeWorkflowId(request.fleet, cluster, node);
    // The node's last workflow reports just before it closes, so its ID can be taken for a moment longer.
    for (const pause of [SECOND / 4, SECOND, 2 * SECOND, 0]) {
      try {
        const child = await startChild(wish ? 'upgradeWorkflow' : 'nodeWorkflow', {
          workflowId,
          // On the queue of its activities, Temporal can hand each one straight to the worker that asks for it.
          taskQueue: clusterQueue(request.fleet, cluster, identity),
          args: wish ? [input, wish] : [input],
          parentClosePolicy: ParentClosePolicy.ABANDON,
          cancellationType: ChildWorkflowCancellationType.ABANDON,
          staticSummary: `${wish ? 'upgrade' : policy.action} ${node}`,
          typedSearchAttributes: searchAttributesOf({ fleet: request.fleet, run: mandate.run, cluster, node }),
        });
        return child.firstExecutionRunId;
      } catch (error) {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
        const own = await findOwn(workflowId);
        if (own && !turn.ahead) this.signal({ node, id: own.firstId }, turnSignal);
        if (own) return own.firstId;
        if (pause > 0) await sleep(pause);
      }
    }
    return undefined;
  }

  signal<Args extends unknown[]>({ node, id }: InFlight, signal: SignalDefinition<Args>, ...args: Args): void {
    const workflowId = nodeWorkflowId(this.#input.request.fleet, this.#input.cluster, node);
    const send = (runId: string) => getExternalWorkflowHandle(workflowId, runId).signal(signal, ...args);
    const sendOn = async () => {
      const own = await findOwn(workflowId);
      if (own && own.firstId === id) await send(own.id);
    };
    if (id) this.#errands.add(() => send(id).catch(sendOn));
  }

  #inputFor(node: string): NodeInput {
    const { request, cluster, mandate } = this.#input;
    const { identity, policy, budgetStuck, retrying, reasons, insisted, shutAtStart } = this.#progress;
    return {
      ...{ fleet: request.fleet, cluster, identity, node, mode: policy.action, mandate, shutAtStart },
      policy: budgetStuck ? { ...policy, budgetTimeout: 0 } : policy,
      named: request.selection.nodes?.includes(node) ?? false,
      due: reasons && { reasons, despiteDoubt: insisted?.includes(node) },
      reportTo: workflowInfo().workflowId,
      retry: retrying.find((entry) => entry.node === node),
    };
  }
}

/** A reset of this workflow forgets the nodes that it has started since, and a reset of a node gives that a new ID. */
async function findOwn(workflowId: string) {
  return patched('rejoins-after-reset') ? activity('findAtWork')(workflowId).catch(() => undefined) : undefined;
}
