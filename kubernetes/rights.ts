import type { KubeApi } from './api/client.js';
import { pathOf } from './paths.js';

export interface Right {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** Asks the API server's own authorizer, which every user may do. */
export async function hasRight(api: KubeApi, right: Right): Promise<boolean> {
  const review = await api.create<{ status: { allowed: boolean } }>(pathOf('selfsubjectaccessreviews'), {
    spec: { resourceAttributes: right },
  });
  return review.status.allowed;
}
