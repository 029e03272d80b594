import { isHeldByFinalizer, podsInTheWay } from '../../core/drain.js';
import { PermanentError } from '../../core/errors.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isCordoned, isDeleting, isMarked } from '../../core/objects/nodes.js';
import { isFinished, nameOf } from '../../core/objects/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editOwned, identify, type Owned, owned, readOwned } from '../../kubernetes/marks.js';
import { catchUp, followNode, listPodsOn } from '../../kubernetes/view.js';
import type { Machinery } from '../../providers/machinery.js';
import { type Step, waitFor } from '../step.js';
import { Evictor } from './evictor.js';
import { inAHurry, withCare } from './manner.js';
import { findUnwaitedTargets, waitForPodTargets } from './pod-targets.js';
import { volumesOf, waitForVolumes } from './volumes.js';

export interface Evicted {
  evicted: string[];
  deleted: string[];
  warnings?: string[];
}

/** Empties the node through the Eviction API, then waits for its pods' volumes and direct balancer targets to let go. */
export function evict(link: Kube & Machinery, step: Step, job: NodeJob): Promise<Evicted> {
  return followNode(link.api, job.node, async (nodes, pods) => {
    const atStart = await pods.items();
    const volumes = await volumesOf(
      link,
      atStart.filter((pod) => !isFinished(pod)),
    );
    const ours = await editOwned(link, job, (draft) => recordPods(draft, atStart, volumes, job, link.clock.now()));
    const { pods: all = [], deleted = [] } = ours.mark.drain ?? {};
    const wasHereFirst = (pod: Pod) => all.includes(nameOf(pod));
    const manner = job.terminatesAt ? inAHurry(job) : withCare(link, job, wasHereFirst);
    const evictor = new Evictor(link.api.until(step.signal), job, manner, async (pod) => {
      await editOwned(link, job, ({ mark }) => mark.drain?.deleted.push(nameOf(pod)));
      deleted.push(nameOf(pod));
    });

    const refresh = () => catchUp([nodes, pods]);
    await waitFor(step, { ...manner, sources: [pods, nodes, link.view.pdbs], refresh }, async () => {
      const seen = identify((await nodes.items())[0], job);
      const node = requireCordoned((isMarked(seen) ? owned(seen, job) : await readOwned(link, job)).node);
      const current = await pods.items();
      // A pod that a finalizer keeps may have stopped, but it has not left, and a StatefulSet cannot replace it.
      const lingering = current.filter((pod) => wasHereFirst(pod) && isFinished(pod) && isHeldByFinalizer(pod));
      const left = [...podsInTheWay(node, current, job.staying, link.clock.now()), ...lingering];
      if (left.length === 0) return undefined;
      const tier = await manner.choose(node, left);
      const withheld = await manner.withhold(node, current, tier);
      evictor.advance(
        tier.filter((pod) => !withheld.has(pod)),
        await link.view.pdbs.items(),
      );
      const describe = (pod: Pod) =>
        withheld.has(pod) ? `${nameOf(pod)} (${withheld.get(pod)})` : evictor.describe(pod);
      return `pods to leave: ${listSome(tier.map(describe))}`;
    }).finally(() => evictor.settled());

    await waitForVolumes(link, step, job, ours, await pods.items());
    // Side by side, they share one search of the balancers. A mere warning is not worth failing for.
    const [unwaited] = await Promise.all([
      manner.hasScruples ? findUnwaitedTargets(link, step, ours.node, atStart).catch(() => []) : [],
      waitForPodTargets(link, step, job, ours),
    ]);
    return {
      evicted: all.filter((pod) => !deleted.includes(pod)),
      deleted: [...new Set(deleted)],
      warnings: unwaited.map(({ message }) => message),
    };
  });
}

/** What a drain that was cut short has done, by its record on the node. */
export async function evictedSoFar(link: Kube, { node, mark }: Owned): Promise<Evicted | undefined> {
  if (!mark.drain) return undefined;
  const isUntouched = (pod: Pod) =>
    !isDeleting(pod) && Date.parse(pod.metadata.creationTimestamp) <= Date.parse(mark.deregisteredAt ?? mark.since);
  const untouched = (await listPodsOn(link.api, nameOf(node))).filter(isUntouched).map(nameOf);
  const deleted = [...new Set(mark.drain.deleted)];
  return { evicted: mark.drain.pods.filter((pod) => ![...untouched, ...deleted].includes(pod)), deleted };
}

export function requireCordoned(node: Node): Node {
  if (isCordoned(node)) return node;
  throw new PermanentError(`${node.metadata.name}: somebody uncordoned it during the drain. Find out why, then retry.`);
}

/** Kept on the node, as a retry would no longer see the pods that have left. */
function recordPods({ node, mark }: Owned, pods: Pod[], volumes: string[], job: NodeJob, now: number): void {
  const leaving = podsInTheWay(node, pods, job.staying, now);
  const addresses = leaving.flatMap(({ spec, status }) => (spec.hostNetwork ? [] : (status?.podIP ?? [])));
  const names = [...new Set([...(mark.movedFirst ?? []), ...leaving.map(nameOf)])];
  mark.drain ??= { pods: names, addresses, deleted: [], staying: job.staying, volumes };
}
