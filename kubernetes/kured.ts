// Finds kured in a cluster, and how it is launched. No Secret is read.
import type { V1Container, V1DaemonSet } from '@kubernetes/client-node';
import type { Kured } from '../core/kured/convert.js';
import { expand, HIDDEN } from '../core/kured/flags.js';
import type { ConfigMap, DaemonSet } from '../core/objects/kinds.js';
import type { KubeApi } from './api/client.js';
import { pathOf } from './paths.js';

export type KuredSet = DaemonSet & Pick<V1DaemonSet, 'spec'>;

/** The one that runs on the most nodes comes first. */
export async function findKured(api: KubeApi): Promise<KuredSet[]> {
  const size = ({ status }: KuredSet) => status?.desiredNumberScheduled ?? 0;
  const all = await api.list<KuredSet>(pathOf('daemonsets'));
  return all.filter(containerOf).sort((a, b) => size(b) - size(a));
}

export async function readKured(api: KubeApi, set: KuredSet): Promise<Kured> {
  const { command = [], args = [], env = [], envFrom = [], volumeMounts = [] } = containerOf(set) ?? {};
  const { namespace } = set.metadata;
  const dataOf = async (name = '') =>
    (await api.find<ConfigMap>(pathOf('configmaps', { namespace, name })))?.data ?? {};

  const variables = new Map<string, string>();
  for (const { configMapRef, prefix = '' } of envFrom) {
    const data = configMapRef ? await dataOf(configMapRef.name) : {};
    for (const [key, value] of Object.entries(data)) variables.set(prefix + key, value);
  }
  for (const { name, value = '', valueFrom } of env) {
    const from = valueFrom?.configMapKeyRef;
    const found = from ? (await dataOf(from.name))[from.key] : valueFrom ? HIDDEN : expand(value, variables);
    if (found !== undefined || !from?.optional) variables.set(name, found ?? HIDDEN);
  }
  const volumes: { name: string; hostPath?: { path: string } }[] = set.spec.template.spec.volumes ?? [];
  const mounts = volumeMounts.flatMap(({ name, mountPath, subPath = '' }) => {
    const host = volumes.find((volume) => volume.name === name)?.hostPath?.path;
    return host === undefined ? [] : { inside: mountPath, host: subPath ? `${host}/${subPath}` : host };
  });
  return {
    words: [...command, ...args].map((word) => expand(word, variables)),
    variables,
    mounts,
    secrets: envFrom.flatMap(({ secretRef }) => secretRef?.name ?? []),
    pod: set.spec.template.spec,
  };
}

/** By its image or its program, since a DaemonSet may have any name, and other things are named after kured. */
function containerOf({ spec }: KuredSet): V1Container | undefined {
  const containers: V1Container[] = spec.template.spec.containers;
  return containers.find(
    ({ name, image = '', command = [] }) =>
      name === 'kured' || /(^|\/)kured([:@]|$)/.test(image) || /(^|\/)kured$/.test(command[0] ?? ''),
  );
}
