// Finds the moment at which a node may leave its balancers ahead of its turn, and keeps count of those that have.

import { gainsByGoingAhead, haveLeft, nodesAhead, patienceAhead, whyNotNear } from '../../core/ahead.js';
import { type BudgetView, findNoRoom } from '../../core/budget.js';
import { type Millis, SECOND } from '../../core/duration.js';
import { type Ledger, ownEntry, ownPlace, setEntryOf } from '../../core/ledger.js';
import type { NodeJob } from '../../core/run/node.js';
import { identify } from '../../kubernetes/marks.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, unlessTimedOut, waitFor } from '../step.js';
import { budgetLooker, nodeIn } from './budget-view.js';
import { closedFor } from './calendar.js';
import { planNow } from './check.js';
import { awaitRoom, newPlace, placeTaker, requireUnclaimed } from './place.js';

export type Candidate = Pick<NodeJob, 'node' | 'policy' | 'named' | 'overrides' | 'shutAtStart'>;

/** The nodes that go before it, and how many rounds they take. */
interface Line {
  behind: string[];
  rounds: number;
}

const PLAN_AGAIN_AFTER = SECOND;

/** For a node that its run cannot start yet. Returns the room that it needs in a window, once it may go ahead. */
export async function awaitLead(
  link: ClusterLink,
  step: Step,
  candidate: Candidate,
  { limit, ...line }: Line & { limit: Millis },
): Promise<Millis | undefined> {
  const look = budgetLooker(link, step, candidate);
  const findLead = leadFinder(link, step, candidate);
  let need: Millis | undefined;
  const options = { deadline: Date.now() + limit, sources: [link.view.nodes, link.view.ledger], next: 'Nothing.' };
  await waitFor(step, options, async () => {
    need = await findLead(await look('watched'), line);
    return need === undefined ? `a moment for ${candidate.node} to leave its balancers` : undefined;
  }).catch(unlessTimedOut);
  return need;
}

/** For a node that has its turn. Takes a place, unless it may go ahead first: then it returns the room that it needs. */
export async function placeOrLead(link: ClusterLink, step: Step, job: NodeJob): Promise<Millis | undefined> {
  await link.ledger.update((ledger) => {
    // An attempt that was cut short may have entered the node as ahead, though it is still in its balancers.
    if (ownEntry(ledger, job) && !ownPlace(ledger, job)) setEntryOf(ledger, job.node);
  });
  const findLead = leadFinder(link, step, job);
  const tryForPlace = placeTaker(link, step, job);
  let behind: string[] | undefined;
  let lead: Millis | undefined;
  await awaitRoom(link, step, job, async (look) => {
    const { noRoom } = await tryForPlace(look);
    if (!noRoom) return undefined;
    const view = await look('watched');
    const atWork = Object.entries(view.ledger.places).flatMap(([node, { state }]) => (state === 'working' ? node : []));
    // Those that it found there. Under a large budget, some later one is always about to leave its balancers.
    behind = (behind ?? atWork).filter((node) => atWork.includes(node));
    const need = atWork.length > 0 ? await findLead(view, { behind, rounds: 1 }) : undefined;
    if (need === undefined || !(await enlist(link, job, view))) return noRoom;
    lead = need;
    return undefined;
  });
  return lead;
}

/** Enters the node in the ledger as ahead. False if as many are as may be. */
export function enlist(link: ClusterLink, job: NodeJob, view: BudgetView): Promise<boolean> {
  const node = identify(nodeIn(view, job), job);
  return link.ledger.update((ledger) => {
    requireUnclaimed(ledger, job);
    if (ownEntry(ledger, job)) return true;
    if (isFull(job, view, ledger)) return false;
    setEntryOf(ledger, job.node, newPlace(node, job, link.clock.now()), true);
    return true;
  });
}

/** Why its turn is not near, if so. */
export function findObstacle(
  link: ClusterLink,
  job: Candidate,
  view: BudgetView,
  need: Millis,
  waited: Millis,
): string | undefined {
  const node = nodeIn(view, job);
  return whyNotNear({
    closed: closedFor(link, job, view.ledger, need)?.message,
    noRoom: node && findNoRoom(node, view),
    waited,
    patience: patienceAhead(job.policy.loadBalancers.drainAhead, need),
  });
}

/** For one wait. A plan asks the balancers, so it is made ever more rarely. */
function leadFinder(link: ClusterLink, step: Step, candidate: Candidate) {
  let planAt = 0;
  let pause = PLAN_AGAIN_AFTER;
  return async (view: BudgetView, { behind, rounds }: Line): Promise<Millis | undefined> => {
    if (isFull(candidate, view) || !haveLeft(behind, view.nodes) || Date.now() < planAt) return undefined;
    pause *= 2;
    planAt = Date.now() + pause;
    const { plan, facts } = await planNow(link, step, candidate);
    const need = candidate.policy.nodeDuration ?? plan.estimate;
    // The window must hold the rounds before its own too.
    const isWorthIt = gainsByGoingAhead(plan, facts) && !findObstacle(link, candidate, view, need * (1 + rounds), 0);
    return isWorthIt ? need : undefined;
  };
}

function isFull({ node, policy }: Candidate, view: BudgetView, ledger: Ledger = view.ledger): boolean {
  return nodesAhead(view.nodes, ledger).filter((name) => name !== node).length >= policy.loadBalancers.drainAhead;
}
