// The observations from before: of one node, which its mark keeps, and of a whole cluster, which its run keeps.
import type { Mark, NotedWorkload } from '../mark.js';
import type { Node } from '../objects/kinds.js';
import { isDeleting, isReady, isScaledAway } from '../objects/nodes.js';
import { isFinished, nameOf, pdbsCovering } from '../objects/pods.js';
import { type Census, isResident, keyOf, type Tally } from './census.js';
import { countExcused, type Maintenance } from './excuses.js';
import type { Standard } from './losses.js';
import { noteNode } from './node.js';

/** Only what was not well is listed, which keeps it small enough to carry in a workflow. */
export interface HealthBaseline {
  notReady: string[];
  /** How many ready pods each workload lacked. */
  shortfalls: Record<string, number>;
}

/** What is well on the node. What another node's maintenance has only borrowed counts as well: the last one answers for it. */
export function noteWell(node: Node, census: Census, others: Maintenance[]): Pick<Mark, 'workloads' | 'well'> {
  const isHere = ({ spec }: Tally['pods'][number]) => spec.nodeName === node.metadata.name;
  const noted = [...census.workloads].flatMap(([key, tally]): NotedWorkload[] => {
    const podsHere = tally.pods.filter((pod) => isHere(pod) && !isResident(pod)).length;
    if (podsHere === 0) return [];
    const most = Math.max(tally.available, ...others.map(({ workloads }) => workloads.get(key)?.ready ?? 0));
    const ready = Math.min(most, tally.available + countExcused(tally, others));
    const youngest = tally.pods
      .map(({ metadata }) => metadata.creationTimestamp)
      .sort()
      .at(-1);
    return [{ ...tally.ref, ready, podsHere, youngest }];
  });

  const { pods, pdbs } = census.sight;
  const covering = new Set(
    pods.filter((pod) => isHere(pod) && !isFinished(pod)).flatMap((pod) => pdbsCovering(pod, pdbs)),
  );
  const budgets = [...covering].flatMap((pdb) => {
    const lent = others.map(({ mark }) => mark?.well?.budgets[nameOf(pdb)]).find((it) => it !== undefined);
    const expected = pdb.status?.disruptionsAllowed ? pdb.status.expectedPods : lent;
    return expected === undefined ? [] : [[nameOf(pdb), expected]];
  });
  return {
    workloads: noted.filter(isOfFormerKind),
    well: {
      node: noteNode(node, census),
      workloads: noted.filter((workload) => !isOfFormerKind(workload)),
      budgets: Object.fromEntries(budgets),
    },
  };
}

/** A mark of 0.1.0 has noted only Deployments, StatefulSets and, with its reboot, DaemonSets. */
export function standardOfMark(node: string, { workloads, well, reboot }: Mark): Required<Standard> {
  const residents = Object.keys(reboot?.daemons ?? {}).map((daemon) => {
    const [namespace = '', name = ''] = daemon.split('/');
    return { kind: 'DaemonSet', namespace, name };
  });
  return {
    nodes: { [node]: well?.node ?? { residents } },
    workloads: [...workloads, ...(well?.workloads ?? [])],
    budgets: well?.budgets ?? {},
  };
}

export function noteBaseline(census: Census, maintenances: Maintenance[]): HealthBaseline {
  const shortfalls = [...census.workloads].map(([key, tally]) => {
    const lacking = sizeOf(tally) - tally.available;
    return [key, lacking > 0 ? lacking - countExcused(tally, maintenances) : 0] as const;
  });
  return {
    notReady: bystanders(census, maintenances).flatMap((node) => (isReady(node) ? [] : nameOf(node))),
    shortfalls: Object.fromEntries(shortfalls.filter(([, lacking]) => lacking > 0)),
  };
}

/** All that the baseline does not list has to be well, newcomers too. */
export function standardOfBaseline(baseline: HealthBaseline, census: Census, maintenances: Maintenance[]): Standard {
  const nodes = bystanders(census, maintenances).map(nameOf);
  return {
    nodes: Object.fromEntries(nodes.flatMap((name) => (baseline.notReady.includes(name) ? [] : [[name, {}]]))),
    workloads: [...census.workloads.values()].map((tally) => ({
      ...tally.ref,
      ready: sizeOf(tally) - (baseline.shortfalls[keyOf(tally.ref)] ?? 0),
    })),
  };
}

function bystanders({ sight }: Census, maintenances: Maintenance[]): Node[] {
  const out = new Set(maintenances.map(({ node }) => node));
  const isMeantToLast = (node: Node) => !isDeleting(node) && !isScaledAway(node) && sight.isMachine?.(node) !== false;
  return sight.nodes.filter((node) => !out.has(node) && isMeantToLast(node));
}

function sizeOf({ wanted, pods }: Tally): number {
  return wanted ?? pods.length;
}

/** The mark's `workloads` admits no other. */
function isOfFormerKind(workload: NotedWorkload): workload is Mark['workloads'][number] {
  return workload.kind === 'Deployment' || workload.kind === 'StatefulSet';
}
