// A reboot stops DaemonSet and static pods with no eviction. Their PDBs hold all the same.
import type { DaemonSet, Pod, PodDisruptionBudget } from '../objects/kinds.js';
import { isDeleting, isReady } from '../objects/nodes.js';
import { controllerOf, isFinished, mustLeave, nameOf, pdbsCovering } from '../objects/pods.js';
import type { Reason } from '../reason.js';
import { count } from '../text.js';
import { membersOf } from './budget.js';
import { namespaceOf } from './cluster.js';
import type { NodeFacts, ShutPdbs } from './model.js';
import { about, podNames } from './reason.js';
import type { Rehearsal } from './rehearsal.js';

/** What a PDB can spare of its pods, beyond those that one node's reboot stops. */
export interface Margin {
  pdb: string;
  /** Below zero if it cannot even spare those. */
  spare: number;
  /** The node of each of its other pods. */
  ready: string[];
  unready: string[];
}

interface Seen {
  pods: Pod[];
  pdbs: PodDisruptionBudget[];
  daemonSets: DaemonSet[];
}

/** As the pods stand, for the moment before a place, a cordon or a reboot. */
export function marginsOf(node: string, { pods, pdbs, daemonSets }: Seen, shutAtStart?: ShutPdbs): Margin[] {
  const stopped = pods.filter((pod) => pod.spec.nodeName === node && isStopped(pod));
  return [...new Set(stopped.flatMap((pod) => pdbsCovering(pod, pdbs)))].flatMap((pdb) => {
    const members = pods.filter((pod) => !isFinished(pod) && pdbsCovering(pod, [pdb]).length > 0);
    const needs = needsOf(pdb, members, daemonSets, shutAtStart);
    if (needs === undefined) return [];
    const others = members.filter((pod) => !stopped.includes(pod));
    const hosts = (isUp: boolean) =>
      others.filter((pod) => (isReady(pod) && !isDeleting(pod)) === isUp).flatMap(({ spec }) => spec.nodeName ?? []);
    return { pdb: nameOf(pdb), spare: hosts(true).length - needs, ready: hosts(true), unready: hosts(false) };
  });
}

/** As the pods will stand after the drain, for the plan. */
export function judgeStopped({ scene: { cluster, node }, after }: Rehearsal, { shutAtStart }: NodeFacts): Reason[] {
  const stopped = cluster.podsOn(nameOf(node)).filter(isStopped);
  return [...new Set(stopped.flatMap((pod) => cluster.budgetsOf(pod)))].flatMap((pdb) => {
    const name = nameOf(pdb);
    const own = stopped.filter((pod) => cluster.budgetsOf(pod).includes(pdb));
    const needs = needsOf(pdb, membersOf(pdb, cluster), cluster.state.daemonSets, shutAtStart);
    if (needs === undefined) {
      const cause = `this PDB can never allow a disruption, so the reboot stops ${podNames(own)} in spite of it.`;
      const remedy = 'To have it heeded, give it a whole number as minAvailable, below the number of its pods.';
      return about(name, { code: 'pdb-ignored', cause, remedy });
    }
    const left = after.healthy(namespaceOf(pdb), pdb.spec.selector).filter((pod) => !own.includes(pod)).length;
    if (left >= needs) return [];
    return about(name, {
      code: shutAtStart && shutAtStart[name] === undefined ? 'pdb-shut' : 'pdb-not-ready',
      cause: `the reboot would stop ${podNames(own)} and leave ${count(left, 'ready pod')}, too few for this PDB.`,
      remedy: 'Try again when its other pods are ready.',
      permanent: false,
    });
  });
}

function isStopped(pod: Pod): boolean {
  return !mustLeave(pod) && isReady(pod) && !isDeleting(pod);
}

/** Nothing for a PDB that could never open. Without a controller that scales, only a whole `minAvailable` can. */
function needsOf(pdb: PodDisruptionBudget, members: Pod[], daemonSets: DaemonSet[] = [], shutAtStart?: ShutPdbs) {
  const needs = typeof pdb.spec.minAvailable === 'number' ? pdb.spec.minAvailable : Infinity;
  const owners = new Set(members.map((pod) => controllerOf(pod)?.uid));
  const wanted = daemonSets
    .filter(({ metadata }) => owners.has(metadata.uid))
    .reduce((sum, { status }) => sum + (status?.desiredNumberScheduled ?? 0), 0);
  const isNever = needs >= Math.max(members.length, wanted) && (!shutAtStart || shutAtStart[nameOf(pdb)]);
  return isNever ? undefined : needs;
}
