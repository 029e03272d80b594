import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Cluster, Fleet, Gate, ProviderSettings } from './model.js';

/** Makes the fleet's paths absolute, so that it means the same whatever folder a worker starts in. */
export function resolvePaths(fleet: Fleet, file: string): Fleet {
  const folder = dirname(file);
  return {
    ...fleet,
    clusters: mapValues(fleet.clusters, (cluster) => resolveCluster(cluster, folder)),
    hooks: mapValues(fleet.hooks, (hook) => resolveCheck(hook, folder)),
    gates: mapValues(fleet.gates, (gate) => resolveCheck(gate, folder)),
  };
}

function resolveCluster(cluster: Cluster, folder: string): Cluster {
  const { kubeconfig, provider } = cluster;
  return {
    ...cluster,
    ...(kubeconfig && { kubeconfig: resolvePath(kubeconfig, folder) }),
    ...(provider && { provider: resolveProvider(provider, folder) }),
  };
}

function resolveProvider(provider: ProviderSettings, folder: string): ProviderSettings {
  if (provider.type !== 'command') return provider;
  const { reboot, addNode, removeNode } = provider;
  return {
    ...provider,
    reboot: resolveProgram(reboot, folder),
    ...(addNode && { addNode: resolveProgram(addNode, folder) }),
    ...(removeNode && { removeNode: resolveProgram(removeNode, folder) }),
  };
}

function resolveCheck<T extends Gate>(check: T, folder: string): T {
  return check.type === 'command' ? { ...check, command: resolveProgram(check.command, folder) } : check;
}

/** A bare name is left to the worker's PATH. */
function resolveProgram([program = '', ...rest]: string[], folder: string): string[] {
  return [/[/\\]/.test(program) ? resolvePath(program, folder) : program, ...rest];
}

function resolvePath(path: string, folder: string): string {
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(folder, path);
}

function mapValues<T>(record: Record<string, T>, change: (value: T) => T): Record<string, T> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}
