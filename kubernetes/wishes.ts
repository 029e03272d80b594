// How many pods a controller asks for, where it is of a kind that Slipway does not follow and RBAC lets it be read.
import type { Workload } from '../core/objects/kinds.js';
import { isDeleting } from '../core/objects/nodes.js';
import type { WorkloadRef } from '../core/well/census.js';
import type { KubeApi } from './api/client.js';

/** Nothing if it cannot be told. A controller that has been deleted wants none. */
export function readWish(api: KubeApi, ref: WorkloadRef): Promise<number | undefined> {
  return readControllers(api, ref).then(
    (controllers) => {
      const wishes = controllers?.filter((it) => !isDeleting(it)).map(({ spec }) => spec?.replicas);
      return wishes?.every((wish) => typeof wish === 'number')
        ? wishes.reduce((sum, wish) => sum + wish, 0)
        : undefined;
    },
    () => undefined,
  );
}

async function readControllers(api: KubeApi, { apiVersion = '', kind, namespace, name }: WorkloadRef) {
  const group = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
  const { resources } = await api.get<{ resources: { name: string; kind: string; namespaced: boolean }[] }>(group);
  const resource = resources.find((it) => it.kind === kind.split('.')[0] && !it.name.includes('/'));
  if (!resource) return undefined;
  const path = `${group}${resource.namespaced ? `/namespaces/${namespace}` : ''}/${resource.name}`;
  if (kind !== 'ReplicaSet') return api.list<Workload>(path, { fieldSelector: `metadata.name=${name}` });
  const isOfFamily = ({ metadata }: Workload) => [metadata.name, metadata.name.replace(/-[^-]+$/, '')].includes(name);
  return (await api.list<Workload>(path)).filter(isOfFamily);
}
