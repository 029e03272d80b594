import { workflowInfo } from '@temporalio/workflow';
import type { PlanRequest } from '../activities/cluster/plan.js';
import type { Preview } from '../activities/cluster/preview.js';
import { activity, bindTo } from './activities.js';

/** The plan as the worker sees it, for an operator who has neither its file nor its credentials. Changes nothing. */
export function previewWorkflow(request: PlanRequest): Promise<Preview> {
  const [, fleet = '', ...path] = workflowInfo().taskQueue.split('/');
  const cluster = path.join('/');
  bindTo({ fleet, cluster }, request.identities?.[cluster]);
  return activity('preview')(request);
}
