import { ACTIONS } from '../../core/actions.js';
import { type BudgetView, findNoRoom, heldPlace, type NoRoom, withoutTheirEtcd } from '../../core/budget.js';
import { HOUR, SECOND, timestamp } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import { type Ledger, machineOf, ownPlace, type Place, placeOf } from '../../core/ledger.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isControlPlane } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import { type Margin, marginsOf } from '../../core/plan/stopped.js';
import { reasonFor } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { Kube } from '../../kubernetes/kube.js';
import { identify, mendRecords } from '../../kubernetes/marks.js';
import { catchUp } from '../../kubernetes/view.js';
import { isMachine } from '../../providers/registry.js';
import { type Step, TimedOutError, waitFor } from '../step.js';

type Look = (how: 'watched' | 'fresh') => Promise<BudgetView>;

const NEXT = 'Mend or uncordon those nodes, or slipway release them, or raise policy.maxUnavailable.';
const OWNER_CHECK_INTERVAL = 5 * SECOND;
const RETIRED_KEPT = 50;

/** Waits for a place in the cluster's budget: for as long as others are at work, but not for ever behind idle nodes. */
export async function takePlace(link: Kube, step: Step, job: NodeJob): Promise<void> {
  await awaitRoom(link, step, job, async (look) => {
    const tryIn = (view: BudgetView) => tryToTake(view, job, link.clock.now());
    // The watched copies spare the API server while the answer is plainly no.
    const noRoom = tryIn(await look('watched'));
    if (noRoom) return noRoom;
    const view = await look('fresh');
    return link.ledger.update((ledger) => tryIn({ ...view, ledger }));
  });
}

/** Asks again whether the cluster can spare a node that has its place. Returns whether it had to wait for that. */
export async function confirmSpare(link: Kube, step: Step, job: NodeJob): Promise<boolean> {
  let hadToWait = false;
  await awaitRoom(link, step, job, async (look) => {
    const { node } = await mendRecords(link, job);
    const ledger = await link.ledger.read();
    const place = ownPlace(ledger, job);
    if (!place || place.seized) return undefined;
    const noRoom = findNoRoom(node, { ...(await look('watched')), ledger }) ?? findNoRoom(node, await look('fresh'));
    hadToWait ||= noRoom !== undefined;
    return noRoom;
  });
  return hadToWait;
}

async function awaitRoom(
  link: Kube,
  step: Step,
  job: NodeJob,
  ask: (look: Look) => Promise<NoRoom | undefined>,
): Promise<void> {
  const ended = new Set<string>();
  const isAttended = ({ owner, dueBy }: Place) => !ended.has(owner.id) && link.clock.now() < Date.parse(dueBy);
  let ownersCheckedAt = Date.now();
  let stuckSince: number | undefined;
  const deadline = () => (stuckSince ?? Infinity) + job.policy.budgetTimeout;

  const { view } = link;
  let isFinal = false;

  const look: Look = async (how) => {
    if (how === 'fresh' || isFinal) {
      // Pods have a say only in the quorum, and under a PDB that the reboot draws on.
      const isMember = (await view.nodes.items()).some((node) => nameOf(node) === job.node && isControlPlane(node));
      const drawsOnPdb = (await marginsFor(link, job, await view.pods.items())).length > 0;
      await catchUp([view.nodes, view.ledger, ...(isMember || drawsOnPdb ? [view.pods] : [])]);
    }
    const [nodes, pods, ledger] = await Promise.all([view.nodes.items(), view.pods.items(), link.watchedLedger()]);
    if (Date.now() - ownersCheckedAt > OWNER_CHECK_INTERVAL) {
      const places = [...Object.values(ledger.places), ...nodes.flatMap((node) => heldPlace(ledger, node) ?? [])];
      for (const { owner } of new Set(places)) if (await step.findEnded(owner)) ended.add(owner.id);
      ownersCheckedAt = Date.now();
    }
    const margins = await marginsFor(link, job, pods);
    return { nodes, isMachine, margins, ledger, policy: job.policy, isAttended, ailing: withoutTheirEtcd(pods) };
  };

  await waitFor(step, { deadline, sources: [view.ledger, view.nodes], next: NEXT }, async () => {
    // Giving up is a decision too.
    isFinal = job.policy.budgetTimeout === 0 || Date.now() >= deadline();
    const noRoom = await ask(look);
    stuckSince = noRoom?.stuck ? (stuckSince ?? Date.now()) : undefined;
    return noRoom && `a place in ${noRoom.rule}, taken by ${listSome(noRoom.holders)}`;
  }).catch((error) => {
    if (!(error instanceof TimedOutError)) throw error;
    const message = `${job.node}: gave up waiting for ${error.pending}.`;
    throw new StandDownError(reasonFor({ code: 'budget' }, { subject: job.node, message, remedy: NEXT }));
  });
}

async function marginsFor({ view }: Kube, job: NodeJob, pods: Pod[]): Promise<Margin[]> {
  if (!ACTIONS[job.policy.action].reboots) return [];
  const [pdbs, daemonSets] = await Promise.all([view.pdbs.items(), view.daemonSets.items()]);
  return marginsOf(job.node, { pods, pdbs, daemonSets }, job.shutAtStart);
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
  throw new PermanentError(`${job.node} has lost its place in the budget, as after slipway recover. Start again.`);
}

export function freePlace(link: Kube, job: NodeJob): Promise<void> {
  return link.ledger.update((ledger) => {
    if (ownPlace(ledger, job)) delete ledger.places[job.node];
    retireOwner(ledger, job.owner.id);
  });
}

export function retireOwner(ledger: Ledger, id: string): void {
  if (!ledger.retired.includes(id)) ledger.retired = [...ledger.retired, id].slice(-RETIRED_KEPT);
}

function tryToTake(view: BudgetView, job: NodeJob, now: number): NoRoom | undefined {
  const { ledger, nodes } = view;
  if (ownPlace(ledger, job)) return undefined;
  if (ledger.retired.includes(job.owner.id))
    throw new PermanentError(`${job.node} has lost its place in the budget, as after slipway recover. Start again.`);
  const taken = placeOf(ledger, job.node);
  if (taken) {
    const message = `${job.node}: ${taken.owner.run} has it (${taken.state}).`;
    const remedy = 'Wait for that run; if it has ended, use slipway release or slipway recover.';
    throw new StandDownError(reasonFor({ code: 'busy', permanent: false }, { subject: job.node, message, remedy }));
  }
  const node = identify(
    nodes.find(({ metadata }) => metadata.name === job.node),
    job,
  );
  const noRoom = findNoRoom(node, view);
  if (!noRoom) ledger.places[job.node] = newPlace(node, job, now);
  return noRoom;
}
