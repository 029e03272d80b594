// Chooses among the allowed remedies by trying them: one is used only if the rehearsal gets further with it.
import { ACTIONS } from '../actions.js';
import type { Remedy } from '../fleet/model.js';
import type { Pod, PodDisruptionBudget, Workload } from '../objects/kinds.js';
import { allowsNone, budgetOf, membersOf, replicasOf } from './budget.js';
import type { Cluster } from './cluster.js';
import { diagnose } from './diagnosis.js';
import type { Attempt, Drain } from './drain.js';
import type { NodeFacts } from './model.js';
import { type Rehearsal, UNPREPARED } from './rehearsal.js';
import type { BudgetSnag, Snag } from './snags.js';

/** `add-replica` adds at most this many pods, or doubles the Deployment if that is more. */
const MOST_EXTRA_REPLICAS = 10;

export interface Solution {
  rehearsal: Rehearsal;
  /** The snags that `accept-downtime` overrides. */
  accepted: Snag[];
  /** Those that block the node. */
  left: Snag[];
}

/** The policy's remedies that can work here. A held node does not come back to take its pods off a temporary one. */
export function usableRemedies({ policy, canAddNode }: NodeFacts): Remedy[] {
  return policy.drain.remedies.filter(
    (remedy) => remedy !== 'add-node' || (canAddNode && ACTIONS[policy.action].comesBack),
  );
}

/** Goes down the list only as far as it must, so a later remedy is not used where the earlier ones suffice. */
export function solve(drain: Drain, remedies: Remedy[]): Solution {
  let best = solveWith(drain, []);
  for (let count = 1; count <= remedies.length && best.left.length > 0; count++) {
    const next = solveWith(drain, remedies.slice(0, count));
    if (next.left.length < best.left.length) best = next;
  }
  return best;
}

function solveWith(drain: Drain, remedies: Remedy[]): Solution {
  const prepare = (addNode: boolean): Attempt => {
    const attempt = drain.attempt({ ...UNPREPARED, addNode });
    return remedies.includes('add-replica') ? withReplicas(drain, attempt) : attempt;
  };
  const plain = prepare(false);
  const roomy = remedies.includes('add-node') && plain.snags.length > 0 ? prepare(true) : plain;
  const { rehearsal, snags } = roomy.snags.length < plain.snags.length ? roomy : plain;
  const accepted = remedies.includes('accept-downtime') ? snags.filter((snag) => yields(snag, rehearsal, drain)) : [];
  return { rehearsal, accepted, left: snags.filter((snag) => !accepted.includes(snag)) };
}

/** What the undo needs cannot be given up: nothing would be left to bring the node back. */
function yields(snag: Snag, rehearsal: Rehearsal, drain: Drain): boolean {
  if (snag.kind === 'budget') return diagnose(snag, rehearsal, drain).expendable.length > 0;
  return snag.kind !== 'temporal' && snag.kind !== 'lifeline';
}

function withReplicas(drain: Drain, start: Attempt): Attempt {
  let best = start;
  for (const snag of start.snags) {
    if (snag.kind === 'temporal' || snag.kind === 'returning') continue;
    if (!best.snags.some(({ key }) => key === snag.key)) continue;
    if (snag.kind === 'budget' && drain.facts.shutAtStart && isShutByOwner(snag, start.rehearsal, drain)) continue;
    const pdbs = snag.kind === 'budget' ? snag.pdbs : [];
    for (const deployment of scalable(pdbs, snag.pods ?? [], best.rehearsal)) {
      const better = raise(drain, best, pdbs, deployment);
      if (!better) continue;
      best = better;
      break;
    }
  }
  return best;
}

/** An extra replica would take a pod past a PDB that somebody has just shut on purpose. */
function isShutByOwner(snag: BudgetSnag, rehearsal: Rehearsal, drain: Drain): boolean {
  const isShut = snag.pdbs.some((pdb) => allowsNone(rehearsal.budget(pdb)));
  return isShut && diagnose(snag, rehearsal, drain).code === 'pdb-shut';
}

/** More pods of a failing workload would only fail too. */
function scalable(
  [pdb, another]: PodDisruptionBudget[],
  pods: Pod[],
  { after, scene: { cluster } }: Rehearsal,
): Set<Workload> {
  if (another || (pdb && membersOf(pdb, cluster).some((pod) => after.healthOf(pod) === 'failing'))) return new Set();
  return new Set(pods.filter((pod) => canRunTwice(pod, cluster)).flatMap((pod) => cluster.deploymentOf(pod) ?? []));
}

/** `Recreate` says that two must never run at once. A second pod with a single-node volume would never start. */
function canRunTwice(pod: Pod, cluster: Cluster): boolean {
  if (cluster.deploymentOf(pod)?.spec.strategy?.type === 'Recreate') return false;
  return cluster.storageOf(pod).every(({ claim }) => claim?.spec.accessModes?.some((mode) => mode.endsWith('Many')));
}

/** The fewest extra replicas that open the budget, if any number does. */
function raise(drain: Drain, from: Attempt, pdbs: PodDisruptionBudget[], deployment: Workload): Attempt | undefined {
  const { cluster } = drain.scene;
  const { addNode, raised: before } = from.rehearsal.preparation;
  const now = replicasOf(deployment);
  const ceiling = cluster.autoscalerOf(deployment)?.spec.maxReplicas ?? Number.POSITIVE_INFINITY;
  const most = Math.min(ceiling, now + Math.max(now, MOST_EXTRA_REPLICAS));
  for (let replicas = (before.get(deployment) ?? now) + 1; replicas <= most; replicas++) {
    const raised = new Map(before).set(deployment, replicas);
    if (pdbs.some((pdb) => allowsNone(budgetOf(pdb, cluster, raised)))) continue;
    const attempt = drain.attempt({ addNode, raised });
    if (!attempt.rehearsal.extrasFit) return undefined;
    if (attempt.snags.length < from.snags.length) return attempt;
  }
  return undefined;
}
