// What is in this folder works on the clusters straight from this machine, and needs no Temporal.
import { ClusterLink, type LinkOptions } from '../../activities/cluster-link.js';
import { clusterNamed } from '../../core/run/stages.js';
import type { Scope } from '../scope.js';

export type Clusters = Pick<Scope, 'fleet' | 'clusters'>;

/** By cluster, in stage order. */
export interface Answers<T> {
  found: Map<string, T>;
  failures: Map<string, unknown>;
}

/** Runs `use` on each cluster side by side, and keeps the results in stage order. */
export function eachCluster<T>(
  { fleet, clusters }: Clusters,
  use: (link: ClusterLink) => Promise<T>,
  { once = true, client }: LinkOptions = {},
): Promise<T>[] {
  return clusters.map(async (name) => {
    const link = new ClusterLink(() => fleet, clusterNamed(fleet, name), { once, client });
    try {
      await link.loadProvider();
      return await use(link);
    } finally {
      link.close();
    }
  });
}

/** In an incident, one cluster that is down must not keep a command from the others. */
export async function eachReachable<T>(scope: Clusters, use: (link: ClusterLink) => Promise<T>): Promise<Answers<T>> {
  const answers: Answers<T> = { found: new Map(), failures: new Map() };
  for (const [index, result] of (await Promise.allSettled(eachCluster(scope, use))).entries()) {
    const name = scope.clusters[index] ?? '';
    if (result.status === 'fulfilled') answers.found.set(name, result.value);
    else answers.failures.set(name, result.reason);
  }
  return answers;
}
