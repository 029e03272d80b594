// The cluster that the speed benchmarks share: six nodes, a DaemonSet, and three apps of 12 replicas.
import { nodesOf, type RunStatus } from '../../client/status.js';
import type { Millis } from '../../core/duration.js';
import { type SandboxCluster, startCluster } from '../../sandbox/cluster.js';
import type { Timings } from '../../sandbox/timings.js';
import { createDaemonSet, createDeployment, createPdb } from '../../sandbox/workloads.js';
import { sum, timed } from './measure.js';
import { seconds } from './report.js';
import type { Defer } from './scope.js';

export const NODES: string[] = ['node-1', 'node-2', 'node-3', 'node-4', 'node-5', 'node-6'];
export const AT_ONCE = 2;
export const PDB_TIMINGS: Omit<Timings, 'volumeDetach'> = { podStart: 500, podStop: 300, boot: 2000 };
const REPLICAS = 12;

export async function startSandbox(defer: Defer, timings: Partial<Timings>): Promise<SandboxCluster> {
  const cluster = await startCluster({ name: 'bench', timings });
  defer(cluster.stop);
  return cluster;
}

export async function addNodes(cluster: SandboxCluster): Promise<void> {
  await Promise.all(NODES.map((name) => cluster.machines.add({ name })));
}

export async function addWorkloads(cluster: SandboxCluster): Promise<void> {
  await createDaemonSet(cluster, 'shop/agent');
  for (const app of ['ledger', 'web', 'batch']) await createDeployment(cluster, `shop/${app}`, { replicas: REPLICAS });
  await createPdb(cluster, 'shop/ledger', { maxUnavailable: 1 });
  await createPdb(cluster, 'shop/web', { maxUnavailable: '25%' });
}

/** Sets the scene up anew, and times a contender that reboots each node once. */
export async function onFreshScene<T>(
  cluster: SandboxCluster,
  contender: () => Promise<T>,
): Promise<{ time: Millis; result: T }> {
  await cluster.reset();
  await addNodes(cluster);
  await addWorkloads(cluster);
  const outcome = await timed(contender);
  requireReboots(cluster, 1);
  return outcome;
}

/**
 * The time that the delays force on a perfect orchestrator. A node keeps its place while its balancer drains, its pods
 * under the tightest PDB leave one by one, the last of them stops, it boots, and its DaemonSet pod starts. No pod is
 * taken to move twice, and no node to wait for another's turn at the PDB, so nothing can be quicker.
 */
export function limitOf({ podStart, podStop, boot }: Omit<Timings, 'volumeDetach'>, drain: Millis = 0) {
  const parts = [drain, (REPLICAS / NODES.length - 1) * podStart, podStop, boot, podStart].filter(Boolean);
  const rounds = NODES.length / AT_ONCE;
  const time = rounds * sum(parts);
  return { time, working: `${rounds} × (${parts.map((part) => part / 1000).join(' + ')}) = ${seconds(time)}` };
}

/** A time counts only if the work was done. */
export function requireReboots(cluster: SandboxCluster, times: number): void {
  const odd = cluster.machines.list().find(({ reboots }) => reboots.length !== times);
  if (odd) throw new Error(`${odd.name} was rebooted ${odd.reboots.length} times instead of ${times}.`);
}

/** The mean time of each step, over a run's nodes. */
export function describeSteps(status: RunStatus): string {
  const nodes = nodesOf(status);
  const totals = new Map<string, Millis>();
  for (const { name, startedAt, finishedAt = startedAt } of nodes.flatMap(({ record }) => record?.steps ?? [])) {
    totals.set(name, (totals.get(name) ?? 0) + Date.parse(finishedAt) - Date.parse(startedAt));
  }
  return [...totals].map(([name, total]) => `${name} ${Math.round(total / nodes.length)}`).join(', ');
}
