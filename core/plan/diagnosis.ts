// Why a budget stays shut, and whether it always will.

import { groupBy } from '../collections.js';
import type { Pod, PodDisruptionBudget } from '../objects/kinds.js';
import { nameOf } from '../objects/pods.js';
import { matchesSelector } from '../objects/selectors.js';
import type { CodeOf } from '../reason.js';
import { count, listSome } from '../text.js';
import { allowsNone, membersOf } from './budget.js';
import { namespaceOf } from './cluster.js';
import type { Drain } from './drain.js';
import { failureOf } from './outlook.js';
import { findHolder } from './placement/disks.js';
import { couldPreempt, filterFor } from './placement/scheduler.js';
import { podNames } from './reason.js';
import type { Rehearsal } from './rehearsal.js';
import type { Simulation } from './simulation.js';
import { type BudgetSnag, budgetKey } from './snags.js';

interface Cause {
  code: CodeOf<'blocker'>;
  cause: string;
  remedy: string;
  permanent?: boolean;
}

export interface Diagnosis extends Cause {
  permanent: boolean;
  /** The pods that `accept-downtime` may delete; none where waiting is the better cure. */
  expendable: Pod[];
}

/** A PDB is "never" only if it already was when the run began. One that has shut since is expected to open again. */
export function diagnose(snag: BudgetSnag, rehearsal: Rehearsal, drain: Drain): Diagnosis {
  const found = diagnoseAsItStands(snag, rehearsal, drain);
  const { shutAtStart } = drain.facts;
  const then = snag.pdbs.map((pdb) => shutAtStart?.[nameOf(pdb)]);
  if (!shutAtStart || then.every(Boolean)) return found;
  const wasShut = !then.includes(undefined);
  if (wasShut && found.code === 'workload-broken') return { ...found, permanent: false };
  if (found.code === 'pdb-no-room' || (wasShut && found.code === 'pdb-not-ready'))
    return { ...found, permanent: false, expendable: [] };
  return {
    code: 'pdb-shut',
    cause: `${found.cause} That has come about since the run began.`,
    remedy: 'Wait for its owner to open it. If it is shut for good, start a new run.',
    permanent: false,
    expendable: [],
  };
}

function diagnoseAsItStands(snag: BudgetSnag, rehearsal: Rehearsal, drain: Drain): Diagnosis {
  const { after, scene } = rehearsal;
  const lasts = drain.snagsAtBest(rehearsal).has(snag.key);
  const finding = findCause(snag, rehearsal, drain, lasts);
  // Which of a budget's pods gets the evictions that it does allow is a race, so the remedy has to name them all.
  const candidates = rehearsal.pods.filter(
    (pod) => budgetKey(scene.cluster.budgetsOf(pod)) === snag.key && !rehearsal.staying.includes(pod),
  );
  const isFailing = (pod: Pod): boolean => after.healthOf(pod) === 'failing';
  const expendable =
    lasts && finding.code !== 'pdb-not-ready' ? candidates : snag.pods.every(isFailing) ? snag.pods : [];
  return { permanent: lasts, ...finding, expendable };
}

function findCause(snag: BudgetSnag, rehearsal: Rehearsal, drain: Drain, lasts: boolean): Cause {
  const [pdb, another] = snag.pdbs;
  if (!pdb || another) return overlapping(snag.pdbs);

  const { after, scene } = rehearsal;
  const budget = rehearsal.budget(pdb);
  const needs = `its PDB ${pdb.metadata.name} needs ${count(budget.needs, 'ready pod')}`;
  const failing = membersOf(pdb, scene.cluster).filter((pod) => after.healthOf(pod) === 'failing');
  const homeless = after.waiting.find(
    (newcomer) =>
      isUnder(pdb, newcomer.pod) && !after.isHeldBack(newcomer) && after.healthOf(newcomer.pod) === 'healthy',
  );
  const [held] = after.layout
    .residents(namespaceOf(pdb), pdb.spec.selector)
    .flatMap(({ pod, node }) => findHolder(pod, node, after.layout) ?? []);

  if (budget.uncountable) return uncountable(pdb);
  if (failing.length > 0 && (!lasts || snag.pods.some((pod) => failing.includes(pod)))) return broken(pdb, failing);
  if (allowsNone(budget)) {
    return {
      code: 'pdb-allows-none',
      cause: `${needs} and there ${budget.full === 1 ? 'is' : 'are'} only ${budget.full}, so it allows no eviction.`,
      remedy:
        'Have its owner run more replicas or loosen the PDB. If an operator moves this pod off a cordoned node, list the PDB in policy.drain.waitForPdbs.',
    };
  }
  if (held && !homeless) {
    return {
      code: 'pdb-no-room',
      cause: `${needs}, and none can start on another node while ${podNames([held.holder])} holds the volume ${held.claim}.`,
      remedy: 'Have its owner give each pod a volume of its own, or loosen the PDB.',
    };
  }
  if (!homeless) {
    return {
      code: 'pdb-not-ready',
      cause: `${needs}, and too few of its ${budget.full} are ready or about to be.`,
      remedy: 'Try again when its other pods are ready.',
      permanent: false,
    };
  }
  const cause = `${needs}, and ${whyNowhere(homeless.pod, after)}.`;
  const hope = lasts ? lastHope(snag, homeless.pod, rehearsal, drain) : undefined;
  if (hope)
    return { code: 'pdb-no-room', cause: `${cause} ${hope}`, remedy: 'Make room on another node.', permanent: false };
  const remedy = lasts ? 'Provide another node that can run it.' : 'Try again when other nodes are back or have room.';
  return { code: 'pdb-no-room', cause, remedy };
}

/** What could still let the drain pass, although the planner does not count on it. */
function lastHope(snag: BudgetSnag, pod: Pod, rehearsal: Rehearsal, drain: Drain): string | undefined {
  const { after } = rehearsal;
  if (couldPreempt(pod, after.otherNodes(), after.layout)) return 'It would have to preempt other pods.';
  const shut = drain.snagsAtBest(rehearsal);
  const isBetter = (other: Set<string>): boolean => !other.has(snag.key) && [...other].every((key) => shut.has(key));
  const isContested = drain.shutInOtherOrders(rehearsal, 'at best').some(isBetter);
  return isContested ? 'It fits only if pods happen to leave and land in the right order.' : undefined;
}

/** `no other node can run one (too little cpu on 2 nodes, cordoned on 1 node)`. */
export function whyNowhere(pod: Pod, after: Simulation): string {
  const nodes = after.otherNodes();
  if (nodes.length === 0) return 'there is no other node to run one';
  const objects = filterFor(pod, after.layout);
  const objections = [...groupBy(nodes, (node) => objects(node) ?? 'under maintenance')]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([objection, objectors]) => `${count(objectors.length, 'node')}: ${objection}`);
  return `no other node can run one (${listSome(objections, 3)})`;
}

function isUnder(pdb: PodDisruptionBudget, pod: Pod): boolean {
  return namespaceOf(pod) === namespaceOf(pdb) && matchesSelector(pdb.spec.selector, pod.metadata.labels);
}

function overlapping(pdbs: PodDisruptionBudget[]): Cause {
  const names = pdbs.map(({ metadata }) => metadata.name).sort();
  return {
    code: 'pdb-overlap',
    cause: `the PDBs ${names.join(' and ')} select the same pods, and the Eviction API refuses a pod that has several.`,
    remedy: 'Have its owner narrow the selectors, so that one PDB is left for each pod.',
  };
}

function uncountable({ metadata }: PodDisruptionBudget): Cause {
  return {
    code: 'pdb-uncountable',
    cause: `Kubernetes cannot count the pods that its PDB ${metadata.name} expects, so that allows no eviction.`,
    remedy:
      'Have its owner give the PDB a whole number as minAvailable; the other forms need a controller that scales.',
  };
}

function broken({ metadata, spec }: PodDisruptionBudget, failing: Pod[]): Cause {
  const failure = failing.map(failureOf).find(Boolean) ?? 'not ready';
  const isStrict = spec.unhealthyPodEvictionPolicy !== 'AlwaysAllow';
  return {
    code: 'workload-broken',
    cause: `the workload was already broken (${podNames(failing)}: ${failure}), which keeps its PDB ${metadata.name} shut.`,
    remedy: `Mend the workload.${isStrict ? ' With unhealthyPodEvictionPolicy: AlwaysAllow, a PDB lets its unready pods go.' : ''}`,
  };
}
