import { findNoRoom, type NoRoom } from '../../core/budget.js';
import { HOUR, SECOND, timestamp } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import { type Ledger, ownPlace, type Place, placeOf } from '../../core/ledger.js';
import type { Node } from '../../core/objects/kinds.js';
import { reasonFor } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { identify } from '../../kubernetes/marks.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, TimedOutError, waitFor } from '../step.js';

const NEXT = 'Mend or uncordon those nodes, or slipway release them, or raise policy.maxUnavailable.';
const OWNER_CHECK_INTERVAL = 5 * SECOND;
const RETIRED_KEPT = 50;

/** Waits for a place in the cluster's budget: for as long as others are at work, but not for ever behind idle nodes. */
export async function takePlace(link: ClusterLink, step: Step, job: NodeJob): Promise<void> {
  const ended = new Set<string>();
  let ownersCheckedAt = Date.now();
  let stuckSince: number | undefined;
  const deadline = () => (stuckSince ?? Infinity) + job.policy.budgetTimeout;

  await waitFor(step, { deadline, sources: [link.view.ledger, link.view.nodes], next: NEXT }, async () => {
    const [nodes, watched] = await Promise.all([link.view.nodes.items(), link.watchedLedger()]);
    if (Date.now() - ownersCheckedAt > OWNER_CHECK_INTERVAL) {
      for (const { owner } of Object.values(watched.places)) if (await step.findEnded(owner)) ended.add(owner.id);
      ownersCheckedAt = Date.now();
    }
    const tryIn = (ledger: Ledger) => tryToTake(ledger, nodes, job, ended);
    // The watched copy spares the API server a read while the answer is plainly no.
    const noRoom = tryIn(watched) ?? (await link.ledger.update(tryIn));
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
  const topology = Object.entries(labels).filter(([key]) => key.startsWith('topology.kubernetes.io/'));
  const longest = HOUR + policy.drain.timeout + policy.reboot.timeout + policy.restore.timeout;
  return {
    owner,
    state: 'working',
    since: timestamp(),
    dueBy: timestamp(Date.now() + longest + policy.loadBalancers.wait),
    machine: { uid, providerId: node.spec.providerID, labels: Object.fromEntries(topology) },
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

function tryToTake(ledger: Ledger, nodes: Node[], job: NodeJob, ended: Set<string>): NoRoom | undefined {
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
  const isAttended = ({ owner, dueBy }: Place) => !ended.has(owner.id) && Date.now() < Date.parse(dueBy);
  const noRoom = findNoRoom(node, { nodes, ledger, policy: job.policy, isAttended });
  if (!noRoom) ledger.places[job.node] = newPlace(node, job);
  return noRoom;
}
