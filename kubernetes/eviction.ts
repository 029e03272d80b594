import { PermanentError } from '../core/errors.js';
import type { Pod, PodDisruptionBudget } from '../core/objects/kinds.js';
import { nameOf } from '../core/objects/pods.js';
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
): Promise<Refusal | undefined> {
  const { namespace, name, uid } = pod.metadata;
  try {
    await api.create(`${pathOf('pods', pod.metadata)}/eviction`, {
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { namespace, name },
      deleteOptions: { preconditions: { uid } },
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

/** Deletes past the PDB, with the pod's own grace period. */
export function deletePod(api: KubeApi, pod: Pod): Promise<void> {
  return api.delete(pathOf('pods', pod.metadata), { preconditions: { uid: pod.metadata.uid } });
}

// A webhook's denial is a 403 too, and may pass later; only the authorizer can tell the two apart.
async function requireRightToEvict(api: KubeApi, pod: Pod): Promise<void> {
  const { namespace, name } = pod.metadata;
  if (await hasRight(api, { verb: 'create', resource: 'pods', subresource: 'eviction', namespace, name })) return;
  throw new PermanentError(
    `${nameOf(pod)}: RBAC forbids Slipway to create pods/eviction. Grant that right; slipway doctor lists them all.`,
  );
}
