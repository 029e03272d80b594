import { type Millis, SECOND } from '../core/duration.js';
import { PermanentError } from '../core/errors.js';
import type { Pod, PodDisruptionBudget } from '../core/objects/kinds.js';
import { nameOf } from '../core/objects/pods.js';
import { graceOf } from '../core/plan/pod-checks.js';
import type { KubeApi } from './api/client.js';
import { ApiError } from './api/errors.js';
import { pathOf } from './paths.js';
import { hasRight } from './rights.js';

export interface Refusal {
  /** `budget`: a PDB says not now. `budgets`: several select the pod, so never. `other`: a webhook or the server. */
  by: 'budget' | 'budgets' | 'other';
  why: string;
}

/** Asks the Eviction API once. Returns nothing when the pod is on its way out, or already gone. */
export async function requestEviction(
  api: KubeApi,
  pod: Pod,
  covering: PodDisruptionBudget[],
  gracePeriod?: Millis,
): Promise<Refusal | undefined> {
  const { namespace, name } = pod.metadata;
  try {
    await api.create(`${pathOf('pods', pod.metadata)}/eviction`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions: deleteOptions(pod, gracePeriod),
    });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.code === 404) return undefined;
    if (error.code === 403) await requireRightToEvict(api, pod);
    const names = covering.map(nameOf).join(' and ');
    if (error.causes.includes('DisruptionBudget')) return { by: 'budget', why: `PDB ${names} allows no disruption` };
    if (error.code === 500 && covering.length > 1) return { by: 'budgets', why: `PDBs ${names} select the same pod` };
    return { by: 'other', why: error.message };
  }
}

/** Deletes past the PDB. */
export function deletePod(api: KubeApi, pod: Pod, gracePeriod?: Millis): Promise<void> {
  return api.delete(pathOf('pods', pod.metadata), deleteOptions(pod, gracePeriod));
}

/** The API server would also lengthen a pod's grace period, so one is named only where it is shorter. */
function deleteOptions(pod: Pod, gracePeriod: Millis | undefined) {
  const grace = graceOf(pod, gracePeriod);
  return {
    preconditions: { uid: pod.metadata.uid },
    ...(grace < graceOf(pod) && { gracePeriodSeconds: grace / SECOND }),
  };
}

// A webhook's denial is a 403 too, and may pass later; only the authorizer can tell the two apart.
async function requireRightToEvict(api: KubeApi, pod: Pod): Promise<void> {
  const { namespace, name } = pod.metadata;
  if (await hasRight(api, { verb: 'create', resource: 'pods', subresource: 'eviction', namespace, name })) return;
  throw new PermanentError(
    `${nameOf(pod)}: RBAC forbids Slipway to create pods/eviction. Grant that right; slipway doctor lists them all.`,
  );
}
