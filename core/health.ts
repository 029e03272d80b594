// The built-in gates: nodes are Ready, and workloads are no worse than when the run began.

import { type DisturbedWorkload, peekMark } from './mark.js';
import type { DaemonSet, Node, Workload } from './objects/kinds.js';
import { isDeleting, isMarked, isReady, isTemporary } from './objects/nodes.js';
import { nameOf } from './objects/pods.js';
import { count } from './text.js';

export interface HealthState {
  nodes: Node[];
  deployments: Workload[];
  statefulSets: Workload[];
  daemonSets: DaemonSet[];
}

/** Only what was unhealthy is listed, which keeps it small enough to carry in a workflow. */
export interface HealthBaseline {
  notReady: string[];
  /** How many ready pods each workload lacked. */
  shortfalls: Record<string, number>;
}

export function workloadKey({ kind, namespace, name }: Pick<DisturbedWorkload, 'kind' | 'namespace' | 'name'>): string {
  return `${kind} ${namespace}/${name}`;
}

/** How many pods of each workload are out because of these nodes' maintenance. */
export function podsDisplaced(nodes: Node[]): Map<string, number> {
  const displaced = new Map<string, number>();
  for (const workload of nodes.flatMap((node) => peekMark(node)?.workloads ?? [])) {
    const key = workloadKey(workload);
    displaced.set(key, (displaced.get(key) ?? 0) + workload.podsHere);
  }
  return displaced;
}

/** What is unhealthy now, apart from what nodes under maintenance explain. */
export function measureHealth(state: HealthState): HealthBaseline {
  const isOurs = (node: Node) => isMarked(node) || isTemporary(node);
  const ours = state.nodes.filter(isOurs);
  const displaced = podsDisplaced(ours);
  const lacking = (kind: string) => (workload: Workload) => {
    const key = `${kind} ${nameOf(workload)}`;
    const missing = (workload.spec.replicas ?? 1) - (workload.status?.readyReplicas ?? 0);
    return [key, missing - (displaced.get(key) ?? 0)] as const;
  };
  const daemons = state.daemonSets.map((daemonSet) => {
    const { desiredNumberScheduled = 0, numberReady = 0 } = daemonSet.status ?? {};
    return [`DaemonSet ${nameOf(daemonSet)}`, desiredNumberScheduled - numberReady - ours.length] as const;
  });
  const shortfalls = [
    ...state.deployments.map(lacking('Deployment')),
    ...state.statefulSets.map(lacking('StatefulSet')),
    ...daemons,
  ];
  return {
    notReady: state.nodes.filter((node) => !isReady(node) && !isOurs(node) && !isDeleting(node)).map(nameOf),
    shortfalls: Object.fromEntries(shortfalls.filter(([, missing]) => missing > 0)),
  };
}

export function findRegressions(baseline: HealthBaseline, now: HealthBaseline): string[] {
  const nodes = now.notReady.filter((node) => !baseline.notReady.includes(node));
  const workloads = Object.entries(now.shortfalls).filter(
    ([key, missing]) => missing > (baseline.shortfalls[key] ?? 0),
  );
  return [
    ...nodes.map((node) => `node ${node} is NotReady`),
    ...workloads.map(([key, missing]) => `${key} lacks ${count(missing, 'ready pod')}`),
  ];
}
