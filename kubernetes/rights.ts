import type { V1ResourceAttributes } from '@kubernetes/client-node/dist/gen/models/all.js';
import type { KubeApi } from './api/client.js';
import { pathOf } from './paths.js';

/** Asks the API server's own authorizer, which every user may do. */
export async function hasRight(api: KubeApi, right: V1ResourceAttributes): Promise<boolean> {
  const review = await api.create<{ status: { allowed: boolean } }>(pathOf('selfsubjectaccessreviews'), {
    spec: { resourceAttributes: right },
  });
  return review.status.allowed;
}
