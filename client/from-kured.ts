// A fleet file from the clusters' own kured. It needs the kubeconfig, and neither Temporal nor a worker.
import { messageOf, UsageError } from '../core/errors.js';
import { parseFleet } from '../core/fleet/parse.js';
import { type StarterCluster, starterClusters } from '../core/fleet/starter.js';
import { type Conversion, convertKured, type Unmatched } from '../core/kured/convert.js';
import { kuredFile } from '../core/kured/file.js';
import type { Node } from '../core/objects/kinds.js';
import { nameOf } from '../core/objects/pods.js';
import { listSome } from '../core/text.js';
import { KubeApi } from '../kubernetes/api/client.js';
import { listContexts, loadAccess } from '../kubernetes/api/kubeconfig.js';
import { findKured, type KuredSet, readKured } from '../kubernetes/kured.js';
import { pathOf } from '../kubernetes/paths.js';
import { declared, REGISTRY } from '../providers/registry.js';
import { schemaUrl } from './schema-url.js';
import type { Environment } from './session.js';

export interface KuredOptions {
  /** With none, every context of the kubeconfig. */
  contexts?: string[];
  /** Where the kubeconfig is looked for. The default is `process.env`. */
  env?: Environment;
}

export interface KuredCluster extends StarterCluster {
  /** `namespace/name` of its DaemonSet, or `null` if it has none. */
  kured: string | null;
  isScheduled: boolean;
  /** The settings that have no equal, or could not be read. */
  unmatched: Unmatched[];
  /** The command that removes its kured. */
  retire: string | null;
}

export interface FromKured {
  /** The text of the fleet file. */
  content: string;
  clusters: KuredCluster[];
  /** They are not in the file. */
  unreachable: { context: string; why: string }[];
}

type Found = KuredCluster & { conversion?: Conversion; uid?: string };

export async function fromKured({ contexts, env = process.env }: KuredOptions = {}): Promise<FromKured> {
  const names = contexts ?? listContexts(undefined, env).names.filter((name) => name.trim() !== '');
  if (names.length === 0)
    throw new UsageError('The kubeconfig has no context to start from. Set KUBECONFIG to a file that has one.');
  const starters = starterClusters([...new Set(names)], declared('contextName'));
  const results = await Promise.allSettled(starters.map((cluster) => look(cluster, env)));
  const failures = results.flatMap((result, index) =>
    result.status === 'rejected' ? { context: starters[index]?.context ?? '', error: result.reason } : [],
  );
  // Two contexts for one cluster would give it two schedules.
  const found = results
    .flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
    .filter(({ uid }, index, all) => !uid || all.findIndex((other) => other.uid === uid) === index);
  if (!found.some(({ kured }) => kured)) {
    if (failures[0]) throw failures[0].error;
    throw new UsageError(`No kured DaemonSet runs in ${listSome(names)}. Use slipway init without --from-kured.`);
  }
  const content = kuredFile(found, 'pod', schemaUrl());
  parseFleet(Buffer.from(content), "the file from kured's settings", REGISTRY);
  return {
    content,
    clusters: found.map(({ conversion: _, uid: __, ...cluster }) => cluster),
    unreachable: failures.map(({ context, error }) => ({ context, why: messageOf(error) })),
  };
}

async function look(cluster: StarterCluster, env: Environment): Promise<Found> {
  const api = new KubeApi(loadAccess({ context: cluster.context }, env));
  try {
    const [set, ...others] = await findKured(api);
    if (!set) return { ...cluster, kured: null, isScheduled: false, unmatched: [], retire: null };
    const [kured, nodes] = await Promise.all([readKured(api, set), api.list<Node>(pathOf('nodes'))]);
    const conversion = convertKured(kured, nodes, cluster.name);
    const why =
      'A cluster has one policy, so this other kured was not carried over. Its nodes need a schedule of their own.';
    return {
      ...cluster,
      kured: nameOf(set),
      isScheduled: conversion.schedule !== undefined,
      unmatched: [...conversion.unmatched, ...others.map((other) => ({ setting: `DaemonSet ${nameOf(other)}`, why }))],
      retire: removalOf(set, cluster.context),
      conversion,
      uid: set.metadata.uid,
    };
  } finally {
    api.close();
  }
}

/** A release that is not kured's own chart may hold much else, and is not to be uninstalled. */
function removalOf({ metadata }: KuredSet, context: string): string {
  const { name, namespace = '', annotations, labels } = metadata;
  const release = annotations?.['meta.helm.sh/release-name'];
  const isOwnChart = /^kured-\d/.test(labels?.['helm.sh/chart'] ?? labels?.chart ?? '');
  const words =
    release && isOwnChart
      ? [
          'helm',
          '--kube-context',
          context,
          '-n',
          annotations?.['meta.helm.sh/release-namespace'] ?? namespace,
          'uninstall',
          release,
        ]
      : ['kubectl', '--context', context, '-n', namespace, 'delete', 'daemonset', name];
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(' ');
}
