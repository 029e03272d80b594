import { setTimeout as sleep } from 'node:timers/promises';
import { type BudgetView, findNoRoom, type NoRoom } from '../../core/budget.js';
import { HOUR, SECOND, timestamp } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import {
  entryOf,
  type Ledger,
  machineOf,
  ownEntry,
  ownPlace,
  type Place,
  placeOf,
  setEntryOf,
} from '../../core/ledger.js';
import type { Node } from '../../core/objects/kinds.js';
import { reasonFor } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { Kube } from '../../kubernetes/kube.js';
import { identify, isSubject, mendRecords } from '../../kubernetes/marks.js';
import { type Step, TimedOutError, waitFor } from '../step.js';
import { budgetLooker, type Look, nodeIn } from './budget-view.js';

const NEXT = 'Mend or uncordon those nodes, or slipway release them, or raise policy.maxUnavailable.';
const RETIRED_KEPT = 50;
/** To a free place, for a node that is out of its balancers already. Given without end, it could starve the giver. */
const HEAD_START = SECOND / 2;
const MOST_COURTESIES = 5;

/** Waits for a place in the cluster's budget: for as long as others are at work, but not for ever behind idle nodes. */
export async function awaitPlace(
  link: Kube,
  step: Step,
  job: NodeJob,
): Promise<{ ledger: Ledger; hadToWait: boolean }> {
  const tryForPlace = placeTaker(link, step, job);
  let ledger!: Ledger;
  const hadToWait = await awaitRoom(link, step, job, async (look) => {
    const tried = await tryForPlace(look);
    ledger = tried.ledger;
    return tried.noRoom;
  });
  return { ledger, hadToWait };
}

/** For one wait. Each try takes a place if there is room, and gives the ledger that decided it. */
export function placeTaker(
  link: Kube,
  { signal }: Step,
  job: NodeJob,
): (look: Look) => Promise<{ ledger: Ledger; noRoom?: NoRoom }> {
  let courtesies = MOST_COURTESIES;
  return async (look) => {
    // The watched copies spare the API server while the answer is plainly no.
    const seen = await look('watched');
    const noRoom = plainlyNoRoom(seen, job);
    if (noRoom) return { ledger: seen.ledger, noRoom };
    const isBehindOthers = !ownEntry(seen.ledger, job) && Object.keys(seen.ledger.ahead ?? {}).length > 0;
    if (isBehindOthers && courtesies-- > 0) await sleep(HEAD_START, undefined, { signal });
    const view = await look('fresh');
    return link.ledger.update((ledger) => ({ ledger, noRoom: tryToTake({ ...view, ledger }, job, link.clock.now()) }));
  };
}

/** Asks again whether the cluster can spare a node that has its place. Returns whether it had to wait for that. */
export function confirmSpare(link: Kube, step: Step, job: NodeJob): Promise<boolean> {
  return awaitRoom(link, step, job, async (look) => {
    const { node, ledger } = await mendRecords(link, job);
    const place = ownPlace(ledger, job);
    if (!place || place.seized) return undefined;
    return findNoRoom(node, { ...(await look('watched')), ledger }) ?? findNoRoom(node, await look('fresh'));
  });
}

/** Returns whether it had to wait. */
export async function awaitRoom(
  link: Kube,
  step: Step,
  job: NodeJob,
  ask: (look: Look) => Promise<NoRoom | undefined>,
): Promise<boolean> {
  const looker = budgetLooker(link, step, job);
  let stuckSince: number | undefined;
  let hadToWait = false;
  const deadline = () => (stuckSince ?? Infinity) + job.policy.budgetTimeout;

  await waitFor(step, { deadline, sources: [link.view.ledger, link.view.nodes], next: NEXT }, async () => {
    // Giving up is a decision too.
    const isFinal = job.policy.budgetTimeout === 0 || Date.now() >= deadline();
    const noRoom = await ask((how) => looker(isFinal ? 'fresh' : how));
    hadToWait ||= noRoom !== undefined;
    stuckSince = noRoom?.stuck ? (stuckSince ?? Date.now()) : undefined;
    return noRoom && `a place in ${noRoom.rule}, taken by ${listSome(noRoom.holders)}`;
  }).catch((error) => {
    if (!(error instanceof TimedOutError)) throw error;
    const message = `${job.node}: gave up waiting for ${error.pending}.`;
    throw new StandDownError(reasonFor({ code: 'budget' }, { subject: job.node, message, remedy: NEXT }));
  });
  return hadToWait;
}

export function newPlace(node: Node, { owner, policy }: NodeJob, now: number): Place {
  const longest = HOUR + policy.drain.timeout + policy.reboot.timeout + policy.restore.timeout;
  return {
    owner,
    state: 'working',
    since: timestamp(now),
    dueBy: timestamp(now + longest + policy.loadBalancers.wait),
    machine: machineOf(node),
  };
}

export function requirePlace(ledger: Ledger, job: NodeJob): Place {
  const place = ownPlace(ledger, job);
  if (place) return place;
  throw lostPlace(job);
}

/** Before a job gets an entry: no other has the node, and this one has not been put back already. */
export function requireUnclaimed(ledger: Ledger, job: NodeJob): void {
  if (ledger.retired.includes(job.owner.id)) throw lostPlace(job);
  const taken = entryOf(ledger, job.node);
  if (!taken || taken.owner.id === job.owner.id) return;
  const message = `${job.node}: ${taken.owner.run} has it (${taken.state}).`;
  const remedy = 'Wait for that run; if it has ended, use slipway release or slipway recover.';
  throw new StandDownError(reasonFor({ code: 'busy', permanent: false }, { subject: job.node, message, remedy }));
}

function lostPlace({ node }: NodeJob): PermanentError {
  return new PermanentError(`${node} has lost its place in the budget, as after slipway recover. Start again.`);
}

export function freePlace(link: Kube, job: NodeJob): Promise<void> {
  return link.ledger.update((ledger) => {
    if (ownEntry(ledger, job)) setEntryOf(ledger, job.node);
    retireOwner(ledger, job.owner.id);
  });
}

export function retireOwner(ledger: Ledger, id: string): void {
  if (!ledger.retired.includes(id)) ledger.retired = [...ledger.retired, id].slice(-RETIRED_KEPT);
}

/** A copy that may be stale can make a node wait. Whatever would turn it away is left to a fresh one. */
function plainlyNoRoom(view: BudgetView, job: NodeJob): NoRoom | undefined {
  const { ledger } = view;
  const node = nodeIn(view, job);
  const isFree = !placeOf(ledger, job.node) && entryOf(ledger, job.node) === ownEntry(ledger, job);
  const mayWait = node && isSubject(node, job) && isFree && !ledger.retired.includes(job.owner.id);
  return mayWait ? findNoRoom(node, view) : undefined;
}

function tryToTake(view: BudgetView, job: NodeJob, now: number): NoRoom | undefined {
  const { ledger } = view;
  if (ownPlace(ledger, job)) return undefined;
  requireUnclaimed(ledger, job);
  const node = identify(nodeIn(view, job), job);
  const noRoom = findNoRoom(node, view);
  if (!noRoom) setEntryOf(ledger, job.node, { ...ownEntry(ledger, job), ...newPlace(node, job, now) });
  return noRoom;
}
