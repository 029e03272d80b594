import { PermanentError } from '../core/errors.js';
import type { KubeApi } from './api/client.js';
import { pathOf } from './paths.js';

/** What tells a cluster from every other, whatever it is called: the UID of `kube-system`. */
export async function readIdentity(api: KubeApi): Promise<string> {
  // A list, because Slipway's role may list namespaces and not get them.
  const [namespace] = await api.list(pathOf('namespaces'), { fieldSelector: 'metadata.name=kube-system' });
  if (namespace) return namespace.metadata.uid;
  throw new PermanentError('The cluster has no kube-system namespace, by which Slipway knows it. Check the context.');
}
