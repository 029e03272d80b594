// A PDB's arithmetic, as the disruption controller and the Eviction API do it.

import { getOrAdd } from '../collections.js';
import type { Pod, PodDisruptionBudget, Workload } from '../objects/kinds.js';
import { controllerOf, nameOf } from '../objects/pods.js';
import { type Cluster, namespaceOf } from './cluster.js';

/** Replica counts that `add-replica` has raised. */
export type Raised = ReadonlyMap<Workload, number>;

export interface Budget {
  /** How many pods must stay healthy. */
  needs: number;
  /** How many there are when all is well. */
  full: number;
  /** Whether the controller cannot count the pods, and so allows no disruption whatever their health. */
  uncountable: boolean;
}

const UNSCALABLE = new Set(['Job', 'DaemonSet']);

const asTheyStand = new WeakMap<Cluster, Map<PodDisruptionBudget, Budget>>();

export function membersOf(pdb: PodDisruptionBudget, cluster: Cluster): Pod[] {
  return pdb.spec.selector ? cluster.select(namespaceOf(pdb), pdb.spec.selector) : [];
}

export function budgetOf(pdb: PodDisruptionBudget, cluster: Cluster, raised: Raised): Budget {
  if (raised.size > 0) return calculate(pdb, cluster, raised);
  const known = getOrAdd(asTheyStand, cluster, () => new Map());
  return getOrAdd(known, pdb, () => calculate(pdb, cluster, raised));
}

function calculate(pdb: PodDisruptionBudget, cluster: Cluster, raised: Raised): Budget {
  const { minAvailable, maxUnavailable } = pdb.spec;
  const members = membersOf(pdb, cluster);
  const managed = members.filter(controllerOf);
  const scale = scaleOf(pdb, managed, cluster, raised);
  const full = scale + members.length - managed.length;
  if (typeof minAvailable === 'number') return { needs: minAvailable, full, uncountable: false };

  const uncountable =
    scale === 0 ||
    (minAvailable ?? maxUnavailable) === undefined ||
    managed.some((pod) => UNSCALABLE.has(controllerOf(pod)?.kind ?? '')) ||
    (pdb.status?.conditions?.some(({ reason }) => reason === 'SyncFailed') ?? false);
  const needs = maxUnavailable === undefined ? share(minAvailable ?? 0, scale) : scale - share(maxUnavailable, scale);
  return { needs: Math.max(0, needs), full, uncountable };
}

export function allowsNone({ needs, full, uncountable }: Budget): boolean {
  return uncountable || full <= needs;
}

/** The Eviction API's answer for a running pod, while `healthy` of the budget's pods are ready. */
export function allowsEviction(pdb: PodDisruptionBudget, budget: Budget, healthy: number, isReady: boolean): boolean {
  if (!isReady && pdb.spec.unhealthyPodEvictionPolicy === 'AlwaysAllow') return true;
  if (budget.uncountable) return false;
  // An unready pod is free only while a budget that needs some pods has them. One that needs none gives no such pass.
  return healthy > budget.needs || (!isReady && budget.needs > 0 && healthy === budget.needs);
}

/** Whether `policy.drain.waitForPdbs` names this PDB. */
export function isAwaited(pdb: PodDisruptionBudget, patterns: string[]): boolean {
  return patterns.some((pattern) => {
    const literals = pattern.split('*').map((literal) => literal.replace(/\W/g, '\\$&'));
    return new RegExp(`^${literals.join('.*')}$`).test(nameOf(pdb));
  });
}

/** The replicas that the pods' controllers ask for. Of a controller that we do not read, the status knows best. */
function scaleOf(pdb: PodDisruptionBudget, managed: Pod[], cluster: Cluster, raised: Raised): number {
  const workloads = new Set<Workload>();
  let others = 0;
  for (const pod of managed) {
    const workload = cluster.workloadOf(pod);
    if (workload) workloads.add(workload);
    else others += 1;
  }
  let declared = 0;
  let extra = 0;
  for (const workload of workloads) {
    declared += replicasOf(workload);
    extra += (raised.get(workload) ?? replicasOf(workload)) - replicasOf(workload);
  }
  return extra + (others > 0 ? pdb.status?.expectedPods || declared + others : declared);
}

export function replicasOf(workload: Workload): number {
  return workload.spec.replicas ?? 1;
}

/** Percentages round up, whichever field they are in. */
function share(amount: number | string, of: number): number {
  return typeof amount === 'number' ? amount : Math.ceil((Number.parseInt(amount, 10) * of) / 100);
}
