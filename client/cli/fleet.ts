// Which fleet and clusters a command is about.
import { existsSync } from 'node:fs';
import { ClusterLink, type LinkOptions } from '../../activities/cluster-link.js';
import { messageOf, UsageError } from '../../core/errors.js';
import type { Fleet } from '../../core/fleet/model.js';
import { defaultFleet } from '../../core/fleet/parse.js';
import { clusterNamed, stagesFor } from '../../core/run/stages.js';
import { listSome } from '../../core/text.js';
import { listContexts } from '../../kubernetes/api/kubeconfig.js';
import { defaultSettings } from '../../providers/registry.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import type { FleetOptions } from './options.js';
import { note } from './output.js';

export interface Scope {
  fleet: Fleet;
  /** Absent when there is no fleet file. */
  path?: string;
  /** In stage order. */
  clusters: string[];
  /** Whether the command named them. */
  isNarrowed: boolean;
}

const DEFAULT_FILE = 'slipway.yaml';

export function fleetPath({ file }: FleetOptions): string | undefined {
  return file ?? (existsSync(DEFAULT_FILE) ? DEFAULT_FILE : undefined);
}

export function requireFleetFile(options: FleetOptions): Fleet {
  return readFleetFile(fleetPath(options) ?? DEFAULT_FILE);
}

export function loadScope(options: FleetOptions): Scope {
  const { context } = options;
  if (context !== undefined && options.cluster)
    throw new UsageError('--context and --cluster both choose a cluster. Give one.');
  const path = fleetPath(options);
  if (path === undefined) return scopeWithoutFile(options);

  const fleet = readFleetFile(path);
  // A context that the file knows keeps that cluster's windows, freezes and policy.
  const byContext = Object.values(fleet.clusters).filter((cluster) => cluster.context === context);
  if (context !== undefined && byContext.length === 0) {
    if (options.file === undefined) return scopeWithoutFile(options);
    throw new UsageError(`${path} has no cluster with context "${context}". Use --cluster, or leave out -f.`);
  }
  if (options.provider) throw new UsageError(`--provider is for use with no fleet file. Set the provider in ${path}.`);
  const named = context === undefined ? options.cluster : byContext.map(({ name }) => name);
  const clusters = stagesFor(fleet, { kind: 'rollout', clusters: named }).flatMap((stage) => stage.clusters);
  return { fleet, path, clusters, isNarrowed: named !== undefined };
}

export function onlyCluster({ clusters }: Scope): string {
  if (clusters[0] !== undefined && clusters.length === 1) return clusters[0];
  throw new UsageError(`This command is for one cluster. Choose it with --cluster: ${listSome(clusters, 10)}.`);
}

/** Runs `use` on each cluster side by side, straight from this machine, and keeps the results in stage order. */
export function eachCluster<T>(
  scope: Scope,
  use: (link: ClusterLink) => Promise<T>,
  { once = true }: LinkOptions = {},
): Promise<T>[] {
  return scope.clusters.map(async (name) => {
    const link = new ClusterLink(() => scope.fleet, clusterNamed(scope.fleet, name), { once });
    try {
      await link.loadProvider();
      return await use(link);
    } finally {
      link.close();
    }
  });
}

/** In an incident, one cluster that is down must not keep a command from the others. It is left out, with a warning. */
export async function eachReachable<T>(
  scope: Scope,
  use: (link: ClusterLink) => Promise<T>,
  consequence: string,
): Promise<Map<string, T>> {
  const results = new Map<string, T>();
  for (const [index, result] of (await Promise.allSettled(eachCluster(scope, use))).entries()) {
    const name = scope.clusters[index] ?? '';
    if (result.status === 'fulfilled') results.set(name, result.value);
    else note(`warning  ${name}: ${consequence}. ${messageOf(result.reason)}`);
  }
  return results;
}

function scopeWithoutFile({ context = listContexts().current, cluster, provider: type }: FleetOptions): Scope {
  if (cluster)
    throw new UsageError(`--cluster needs a fleet file, and there is no ${DEFAULT_FILE} here. Use -f, or --context.`);
  if (context === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new UsageError(
      `There is no ${DEFAULT_FILE} here, and no current Kubernetes context. Use -f FILE or --context NAME.`,
    );
  }
  const name = context ?? 'local';
  const provider = type && defaultSettings(type);
  return { fleet: defaultFleet({ name, context, provider }), clusters: [name], isNarrowed: true };
}
