// The one rule of what is well: note it before, look again now, and list the losses that no maintenance explains.
// `verify`, `restore` and the built-in gates differ only in the standard that they hold the cluster to.
import type { NotedNode, NotedWorkload } from '../mark.js';
import { nameOf } from '../objects/pods.js';
import { count } from '../text.js';
import { type Census, keyOf, type Tally, type WorkloadRef } from './census.js';
import { countExcused, type Maintenance } from './excuses.js';
import { nodeLosses } from './node.js';

/** What has to be well. */
export interface Standard {
  nodes?: Record<string, Partial<NotedNode>>;
  workloads?: (WorkloadRef & Pick<NotedWorkload, 'ready'> & Partial<NotedWorkload>)[];
  /** The PDBs that allowed a disruption, each with the number of pods that it expected. */
  budgets?: Record<string, number>;
}

export interface Loss {
  what: string;
  workload?: WorkloadRef;
}

export function findLosses(standard: Standard, census: Census, maintenances: Maintenance[]): Loss[] {
  const { nodes = {}, workloads = [], budgets = {} } = standard;
  const ofNodes = Object.entries(nodes).flatMap(([name, noted]) => {
    const node = census.nodes.get(name);
    return node ? nodeLosses(node, noted, census) : [];
  });
  const ofWorkloads = workloads.flatMap((noted): Loss[] => {
    const tally = census.tallyOf(noted);
    const needed = Math.min(noted.ready, tally.wanted ?? (hasShrunk(tally, noted) ? tally.pods.length : Infinity));
    const lacking = tally.available < needed ? needed - tally.available - countExcused(tally, maintenances) : 0;
    return lacking > 0 ? [{ what: `${keyOf(noted)} lacks ${count(lacking, 'ready pod')}`, workload: noted }] : [];
  });
  // An operator that knows more than its pods' probes, such as whether data is replicated, says so by its PDB.
  const ofBudgets = census.sight.pdbs
    .filter(({ status }) => status?.disruptionsAllowed === 0)
    .filter((pdb) => budgets[nameOf(pdb)] === pdb.status?.expectedPods)
    .filter((pdb) => !maintenances.some(({ mark }) => mark?.well?.budgets[nameOf(pdb)] !== undefined))
    .map((pdb) => `PDB ${nameOf(pdb)} no longer allows a disruption`);
  return [...ofNodes.map((what) => ({ what })), ...ofWorkloads, ...ofBudgets.map((what) => ({ what }))];
}

/** A controller that has replaced all our pods, and has none that is not ready, has as many as it wants. */
function hasShrunk({ pods, available }: Tally, { youngest, podsHere = Infinity }: Partial<NotedWorkload>): boolean {
  const replacements = pods.filter(({ metadata }) => youngest !== undefined && metadata.creationTimestamp > youngest);
  return available === pods.length && replacements.length >= podsHere;
}
