import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { ChildWorkflowCancellationType, ParentClosePolicy, patched, startChild } from '@temporalio/workflow';
import { clip, SUMMARY_BYTES } from '../../core/run/limits.js';
import { clusterQueue, clusterWorkflowId, searchAttributesOf } from '../../core/run/names.js';
import type { ClusterProgress } from '../../core/run/progress.js';
import type { ClusterInput, ClusterResult } from '../../core/run/state.js';
import { activity } from '../activities.js';
import type { clusterWorkflow } from '../cluster/workflow.js';

/** Starts a cluster's workflow, or takes up the one that runs since before a reset. Returns the way to wait for its end. */
export async function startCluster(
  input: ClusterInput,
  carried?: ClusterProgress,
): Promise<() => Promise<ClusterResult>> {
  const { cluster, request, mandate } = input;
  const workflowId = clusterWorkflowId(mandate.run, cluster);
  const mayRejoin = () => patched('rejoins-after-reset');
  const child = await startChild<typeof clusterWorkflow>('clusterWorkflow', {
    workflowId,
    taskQueue: clusterQueue(request.fleet, cluster),
    args: carried ? [input, carried] : [input],
    // Should the rollout be terminated, its clusters abort, and so put their nodes back.
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
    cancellationType: ChildWorkflowCancellationType.ABANDON,
    staticSummary: clip(`cluster ${cluster}`, SUMMARY_BYTES),
    typedSearchAttributes: searchAttributesOf({ fleet: request.fleet, run: mandate.run, cluster }),
  }).catch((error) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError && mayRejoin())) throw error;
  });
  return async () => {
    // One that is terminated leaves only its memo.
    const result = await child?.result().catch((error) => (mayRejoin() ? undefined : Promise.reject(error)));
    return result ?? activity('awaitCluster', { summary: cluster })(cluster, workflowId);
  };
}
