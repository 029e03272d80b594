// A node leaves its balancers while it waits for its turn, and goes back into them when that is no longer near.

import type { BudgetView } from '../../core/budget.js';
import { ownEntry, ownPlace } from '../../core/ledger.js';
import { newMark } from '../../core/mark.js';
import { isCordoned } from '../../core/objects/nodes.js';
import { heldBackReason } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { isExcluded } from '../../core/services.js';
import { editNode, identify, mendRecords, owned, readOwned } from '../../kubernetes/marks.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor } from '../step.js';
import { budgetLooker, nodeIn } from './budget-view.js';
import { closedFor } from './calendar.js';
import { type Deregistered, deregister } from './deregister.js';
import { desertionWatcher } from './desertion.js';
import { enlist, findObstacle } from './lead.js';
import { requireUnclaimed } from './place.js';
import { protect, shield } from './taint.js';

/** Marks the node as ahead of its turn, and takes it out of its balancers. Its pods stay, and more may come. */
export async function drainAhead(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
): Promise<{ uid: string; balancers: Deregistered }> {
  const view = await budgetLooker(link, step, job)('fresh');
  // Hours may have passed since it was chosen, as when there was no worker.
  const closed = closedFor(link, job, view.ledger, job.need ?? 0);
  if (closed) throw notNear(job, closed.message);
  if (!(await enlist(link, job, view))) throw notNear(job, 'As many nodes are ahead as may be.');
  const { node } = await editNode(link, job, async (draft) => {
    // As in the taint: a late attempt either finds its entry gone, or holds a node version that the restore spoiled.
    requireUnclaimed(await link.ledger.read(), job);
    draft.mark ??= {
      ...newMark(job.owner, link.clock.timestamp()),
      ahead: true,
      foundCordoned: isCordoned(draft.node),
    };
    shield(owned(draft.node, job, draft.mark));
  });
  await protect(link, step, node);
  return { uid: node.metadata.uid, balancers: await deregister(link, step, job) };
}

/** Returns once the node has its place. Before that it throws, if the node should be back in its balancers. */
export async function stayAhead(link: ClusterLink, step: Step, job: NodeJob): Promise<void> {
  if (ownPlace(await link.ledger.read(), job)) return;
  const { mark } = await readOwned(link, job);
  const look = budgetLooker(link, step, job);
  const findDeserted = desertionWatcher(link, step, job.node, mark.targets ?? []);
  const options = {
    deadline: Infinity,
    sources: [link.view.ledger, link.view.nodes],
    next: 'Nothing; its pods run on.',
  };
  const whyNot = async (view: BudgetView) => {
    const node = identify(nodeIn(view, job), job);
    const obstacle = findObstacle(link, job, view, job.need ?? 0, link.clock.now() - Date.parse(mark.since));
    if (obstacle || !isExcluded(node)) return obstacle ?? 'Somebody has removed its exclude label.';
    const deserted = await findDeserted(view.nodes);
    return deserted && `${deserted} has no other healthy target.`;
  };

  await waitFor(step, options, async () => {
    const seen = await look('watched');
    if (ownPlace(seen.ledger, job)) return undefined;
    if (!ownEntry(seen.ledger, job)) {
      const mended = await mendRecords(link, job);
      owned(mended.node, job, mended.mark);
    }
    const why = (await whyNot(seen)) && (await whyNot(await look('fresh')));
    if (why && !ownPlace(await link.watchedLedger(), job)) throw notNear(job, why);
    return 'its turn, out of its balancers';
  });
}

function notNear({ node }: NodeJob, why: string): StandDownError {
  return new StandDownError(heldBackReason(node, `waits for its turn in its balancers. ${why}`));
}
