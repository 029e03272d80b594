// Asks the rule of wellness about one node: first what is well, and later what is not yet as well again.

import { SECOND } from '../../core/duration.js';
import { type Mark, readMark } from '../../core/mark.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isCordoned, TEMPORARY_ANNOTATION } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { Census, keyOf, type Sight } from '../../core/well/census.js';
import { type Maintenance, maintenanceOf, maintenancesIn } from '../../core/well/excuses.js';
import { findLosses, type Standard } from '../../core/well/losses.js';
import { noteWell, standardOfMark } from '../../core/well/notes.js';
import { steadinessSince } from '../../core/well/steadiness.js';
import type { Kube } from '../../kubernetes/kube.js';
import { isSubject, readNode, readOwned } from '../../kubernetes/marks.js';
import { listPodsOn } from '../../kubernetes/view.js';
import { readWish } from '../../kubernetes/wishes.js';
import { refreshSight, sightOf } from '../cluster/sight.js';
import { type Step, waitFor } from '../step.js';

/** The gate has just proven the watches current, and noting what is well decides nothing. */
const SINCE_THE_GATE = 5 * SECOND;
const ASK_CONTROLLERS_EVERY = 5 * SECOND;

/** For the node's mark, before anything is touched. */
export async function observe(link: Kube, job: NodeJob): Promise<Pick<Mark, 'workloads' | 'well'>> {
  const [node, pods] = await Promise.all([
    readNode(link.api, job),
    listPodsOn(link.api, job.node),
    refreshSight(link, SINCE_THE_GATE),
  ]);
  const sight = await sightOf(link, { node, pods });
  const others = maintenancesIn(sight).filter((other) => other.node !== node);
  return noteWell(node, new Census(sight), others);
}

/** Only the namespaces that matter to this node are counted, since a wait asks at every change in the cluster. */
export async function censusAround(
  link: Kube,
  fresh: { node: Node; pods: Pod[] },
  { workloads = [] }: Standard,
  more: Partial<Sight>,
): Promise<Census> {
  const sight = await sightOf(link, fresh);
  const namespaces = new Set([...workloads, ...fresh.pods.map(({ metadata }) => metadata)].map((it) => it.namespace));
  return new Census({
    ...sight,
    ...more,
    pods: sight.pods.filter(({ metadata }) => namespaces.has(metadata.namespace ?? '')),
  });
}

/** After the uncordon, all that was noted has to be as well again. Returns warnings. */
export async function awaitWell(link: Kube, step: Step, job: NodeJob, mark: Mark): Promise<string[]> {
  const next = `See why. Then use slipway retry, or accept it with slipway release ${job.node}.`;
  const census = await awaitStandard(link, step, job, mark, standardOfMark(job.node, mark), next);
  return [...census.workloads.values()]
    .filter(
      ({ daemonSet, pods, ready }) =>
        daemonSet && pods.some((pod) => pod.spec.nodeName === job.node && !ready.has(pod)),
    )
    .map(({ ref }) => `${keyOf(ref)} is not ready on ${job.node}, and was not before the maintenance either.`);
}

/** A node that stays out answers for the pods that could move. The others wait for its release. */
export async function awaitMoved(link: Kube, step: Step, job: NodeJob): Promise<void> {
  const { mark } = await readOwned(link, job);
  const { workloads } = standardOfMark(job.node, mark);
  await awaitStandard(link, step, job, mark, { workloads }, 'See why their new pods are not ready, then try again.');
}

export async function awaitStandard(
  link: Kube,
  step: Step,
  job: NodeJob,
  mark: Mark,
  standard: Standard,
  next: string,
): Promise<Census> {
  const { view } = link;
  const deadline = Date.now() + job.policy.restore.timeout;
  const wishes = new Map<string, number>();
  const isSteady = steadinessSince(mark.since, job.policy.restore.timeout);
  let askedAt = Date.now();
  let census!: Census;
  const sources = [view.nodes, view.pods, view.pdbs, view.deployments, view.statefulSets, view.daemonSets];
  await waitFor(step, { deadline, sources, refresh: () => refreshSight(link), next }, async () => {
    const seen = (await view.nodes.items()).find((node) => nameOf(node) === job.node && isSubject(node, job));
    const node = seen ?? (await readNode(link.api, job));
    const pods = (await view.pods.items()).filter(({ spec }) => spec.nodeName === job.node);
    census = await censusAround(link, { node, pods }, standard, { wishes, isSteady });
    // While the node is cordoned, by us or by somebody else, no PDB can be expected to open.
    const losses = findLosses(
      isCordoned(node) ? { ...standard, budgets: {} } : standard,
      census,
      excusesFor(node, census),
    );
    if (Date.now() - askedAt > Math.min(ASK_CONTROLLERS_EVERY, job.policy.restore.timeout / 3)) {
      askedAt = Date.now();
      for (const { workload } of losses) {
        const wish = workload?.apiVersion ? await readWish(link.api, workload) : undefined;
        if (workload && wish !== undefined) wishes.set(keyOf(workload), wish);
      }
    }
    return losses.length > 0 ? `all to be as well as it was: ${listSome(losses.map(({ what }) => what))}` : undefined;
  });
  return census;
}

/**
 * A node that is itself back in service explains nothing here, or two could each leave a loss to the other. Nor does the
 * one that this node succeeds, which will not come back to make a loss good.
 */
function excusesFor(node: Node, { sight }: Census): Maintenance[] {
  const own = [nameOf(node), node.metadata.annotations?.[TEMPORARY_ANNOTATION]];
  const others = maintenancesIn(sight).filter(
    (other) => !own.includes(nameOf(other.node)) && (other.mark?.phase !== 'restoring' || isCordoned(other.node)),
  );
  return isCordoned(node) && readMark(node) ? [...others, maintenanceOf(node, false)] : others;
}
