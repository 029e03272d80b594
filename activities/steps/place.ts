import { type BudgetView, findNoRoom, type NoRoom, withoutTheirEtcd } from '../../core/budget.js';
import { HOUR, SECOND, timestamp } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import { type Ledger, ownPlace, type Place, placeOf } from '../../core/ledger.js';
import type { Node } from '../../core/objects/kinds.js';
import { isControlPlaneLabel } from '../../core/objects/nodes.js';
import { reasonFor } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { identify, readNode } from '../../kubernetes/marks.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, TimedOutError, waitFor } from '../step.js';

const NEXT = 'Mend or uncordon those nodes, or slipway release them, or raise policy.maxUnavailable.';
const OWNER_CHECK_INTERVAL = 5 * SECOND;
const RETIRED_KEPT = 50;

/** Waits for a place in the cluster's budget: for as long as others are at work, but not for ever behind idle nodes. */
export async function takePlace(link: ClusterLink, step: Step, job: NodeJob): Promise<void> {
  await awaitRoom(link, step, job, async (view) => {
    const tryIn = (ledger: Ledger) => tryToTake({ ...view, ledger }, job);
    // The watched copy spares the API server a read while the answer is plainly no.
    return tryIn(view.ledger) ?? (await link.ledger.update(tryIn));
  });
}

/** Asks again whether the cluster can spare a node that has its place. Returns whether it had to wait for that. */
export async function confirmSpare(link: ClusterLink, step: Step, job: NodeJob): Promise<boolean> {
  let hadToWait = false;
  await awaitRoom(link, step, job, async (view) => {
    const ledger = await link.ledger.read();
    const place = ownPlace(ledger, job);
    const noRoom = place && !place.seized ? findNoRoom(await readNode(link.api, job), { ...view, ledger }) : undefined;
    hadToWait ||= noRoom !== undefined;
    return noRoom;
  });
  return hadToWait;
}

async function awaitRoom(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  ask: (view: BudgetView) => Promise<NoRoom | undefined>,
): Promise<void> {
  const ended = new Set<string>();
  const isAttended = ({ owner, dueBy }: Place) => !ended.has(owner.id) && Date.now() < Date.parse(dueBy);
  let ownersCheckedAt = Date.now();
  let stuckSince: number | undefined;
  const deadline = () => (stuckSince ?? Infinity) + job.policy.budgetTimeout;

  await waitFor(step, { deadline, sources: [link.view.ledger, link.view.nodes], next: NEXT }, async () => {
    const [nodes, pods, ledger] = await Promise.all([
      link.view.nodes.items(),
      link.view.pods.items(),
      link.watchedLedger(),
    ]);
    if (Date.now() - ownersCheckedAt > OWNER_CHECK_INTERVAL) {
      for (const { owner } of Object.values(ledger.places)) if (await step.findEnded(owner)) ended.add(owner.id);
      ownersCheckedAt = Date.now();
    }
    const noRoom = await ask({ nodes, ledger, policy: job.policy, isAttended, ailing: withoutTheirEtcd(pods) });
    stuckSince = noRoom?.stuck ? (stuckSince ?? Date.now()) : undefined;
    return noRoom && `a place in ${noRoom.rule}, taken by ${listSome(noRoom.holders)}`;
  }).catch((error) => {
    if (!(error instanceof TimedOutError)) throw error;
    const message = `${job.node}: gave up waiting for ${error.pending}.`;
    throw new StandDownError(reasonFor({ code: 'budget' }, { subject: job.node, message, remedy: NEXT }));
  });
}

export function newPlace(node: Node, { owner, policy }: NodeJob): Place {
  const { uid, labels = {} } = node.metadata;
  const kept = Object.entries(labels).filter(
    ([key, value]) => key.startsWith('topology.kubernetes.io/') || isControlPlaneLabel(key, value),
  );
  const longest = HOUR + policy.drain.timeout + policy.reboot.timeout + policy.restore.timeout;
  return {
    owner,
    state: 'working',
    since: timestamp(),
    dueBy: timestamp(Date.now() + longest + policy.loadBalancers.wait),
    machine: { uid, providerId: node.spec.providerID, labels: Object.fromEntries(kept) },
  };
}

export function requirePlace(ledger: Ledger, job: NodeJob): Place {
  const place = ownPlace(ledger, job);
  if (place) return place;
  throw new PermanentError(`${job.node} has lost its place in the budget, as after slipway recover. Start again.`);
}

export function freePlace(link: ClusterLink, job: NodeJob): Promise<void> {
  return link.ledger.update((ledger) => {
    if (ownPlace(ledger, job)) delete ledger.places[job.node];
    if (!ledger.retired.includes(job.owner.id)) ledger.retired = [...ledger.retired, job.owner.id].slice(-RETIRED_KEPT);
  });
}

function tryToTake(view: BudgetView, job: NodeJob): NoRoom | undefined {
  const { ledger, nodes } = view;
  if (ownPlace(ledger, job)) return undefined;
  if (ledger.retired.includes(job.owner.id)) throw new PermanentError(`${job.node}: this attempt has already ended.`);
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
  if (!noRoom) ledger.places[job.node] = newPlace(node, job);
  return noRoom;
}
