import { MINUTE, timestamp } from '../../core/duration.js';
import { type Ledger, ownPlace, type Place } from '../../core/ledger.js';
import type { Target } from '../../core/mark.js';
import type { Node } from '../../core/objects/kinds.js';
import { EXCLUDE_LABEL } from '../../core/objects/nodes.js';
import { reasonFor } from '../../core/reason.js';
import { type BalancerWait, type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { editOwned, type Owned, readOwned, setFlag } from '../../kubernetes/marks.js';
import type { LoadBalancers, TargetState } from '../../providers/provider.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor, waitOut } from '../step.js';
import { standDownIfFrozen } from './freeze.js';

const LONGEST_TURN = 2 * MINUTE;

/** Sets the exclude label, so that no controller puts the node back, and then tells the cloud. Returns the balancers. */
export async function deregister(link: ClusterLink, step: Step, job: NodeJob): Promise<string[]> {
  const found = await readOwned(link.api, job);
  const balancers = (await link.providerFor(found.node))?.balancers;
  // With the machine going anyway, a search that is slow or fails must not keep a controller from draining it.
  if (job.terminatesAt !== undefined) await editOwned(link.api, job, (ours) => setFlag(ours, 'labels', EXCLUDE_LABEL));
  if (balancers) await takeTurn(link, step, job);
  // An earlier attempt's list stands: by now the cloud may no longer show those targets.
  const targets = found.mark.targets ?? (balancers ? await findTargets(link, step, job, found.node, balancers) : []);

  const { node } = await editOwned(link.api, job, (ours) => {
    ours.mark.targets ??= targets;
    ours.mark.deregisteredAt ??= timestamp();
    setFlag(ours, 'labels', EXCLUDE_LABEL);
  });
  if (balancers && targets.length > 0) await balancers.deregister(node, targets, link.call(step));
  if (targets.length === 0 || job.remedies?.skipBalancerWait) await endTurn(link, job, balancers);
  return [...new Set(targets.map(describeTarget))];
}

/** Waits until no balancer sends to the node. Only the API's own word counts as drained. */
export async function waitForDrain(link: ClusterLink, step: Step, job: NodeJob): Promise<BalancerWait> {
  if (job.remedies?.skipBalancerWait) return 'skipped';
  const ours = await readOwned(link.api, job);
  const balancers = (await link.providerFor(ours.node))?.balancers;
  const { wait } = job.policy.loadBalancers;
  const thawed = () => standDownIfFrozen(link, job);
  const waitBlind = async (end: number): Promise<BalancerWait> => {
    await waitOut(step, Math.min(end, lastCall(job)), 'connections to end, which no API can confirm', thawed);
    return 'unverified';
  };

  if (!balancers) return waitBlind(Date.parse(ours.mark.deregisteredAt ?? timestamp()) + wait);
  if (!ours.mark.targets?.length) return 'none';
  await keepDrained(link, step, job, ours, thawed);
  return balancers.unverifiedDrain === undefined
    ? 'verified'
    : waitBlind(Date.now() + (wait || balancers.unverifiedDrain));
}

/** Returns once every recorded target has drained, deregistering again any that a controller has put back. */
export async function keepDrained(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  { node, mark }: Owned,
  check?: () => Promise<void>,
): Promise<void> {
  const { targets = [] } = mark;
  const balancers = (await link.providerFor(node))?.balancers;
  if (!balancers || targets.length === 0 || job.remedies?.skipBalancerWait) return;
  const longest = Math.max(...targets.map(({ drainTime }) => drainTime));
  const deadline = Math.min(Date.now() + longest + job.policy.loadBalancers.timeout, lastCall(job));
  const expectedAt = mark.deregisteredAt ? Date.parse(mark.deregisteredAt) + longest : undefined;
  const next = 'Check the balancer, and whether a controller registers the node again.';
  let hasTurn = !mark.drain;

  await waitFor(step, { deadline, expectedAt, next }, async () => {
    await check?.();
    const states = await balancers.states(node, targets, link.call(step));
    const registered = targets.filter((_, index) => isRegistered(states[index]));
    if (registered.length > 0) await balancers.deregister(node, registered, link.call(step));
    else if (hasTurn) await endTurn(link, job, balancers);
    hasTurn &&= registered.length > 0;
    const pending = targets.filter((_, index) => states[index] !== 'absent' && states[index] !== 'deleted');
    return pending.length > 0 ? `balancer ${listSome(pending.map(describeTarget))} to drain` : undefined;
  });
}

export function describeTarget({ balancer, port }: Target): string {
  return port === undefined ? balancer : `${balancer}:${port}`;
}

export function isRegistered(state: TargetState | undefined): boolean {
  return state === 'healthy' || state === 'unhealthy' || state === 'unchecked';
}

async function findTargets(link: ClusterLink, step: Step, job: NodeJob, node: Node, balancers: LoadBalancers) {
  const found = await balancers.find(node, link.call(step));
  const last = found.find(({ lastHealthy }) => lastHealthy);
  if (last && !job.remedies?.skipBalancerWait && job.terminatesAt === undefined) {
    const message = `${last.balancer}: ${job.node} has become its last healthy target.`;
    const remedy = 'Try again when another target is healthy.';
    throw new StandDownError(
      reasonFor({ code: 'last-target', permanent: false }, { subject: last.balancer, message, remedy }),
    );
  }
  return found.map(({ lastHealthy: _, ...target }): Target => target);
}

/** Two nodes that look at once would each see the other as healthy, and leave the balancer empty between them. */
async function takeTurn(link: ClusterLink, step: Step, job: NodeJob): Promise<void> {
  if (job.terminatesAt !== undefined) return;
  const options = { deadline: Infinity, sources: [link.view.ledger], next: 'Nothing; nodes leave balancers in turn.' };
  const tryIn = (ledger: Ledger) => {
    const isLeaving = ([node, { leavingSince }]: [string, Place]) =>
      node !== job.node && leavingSince && Date.now() - Date.parse(leavingSince) < LONGEST_TURN;
    const [ahead] = Object.entries(ledger.places).find(isLeaving) ?? [];
    const place = ownPlace(ledger, job);
    if (place && !ahead) place.leavingSince = timestamp();
    return ahead && `${ahead} to leave its balancers first`;
  };
  // The watched copy spares the API server a read by every waiter at every change.
  await waitFor(step, options, async () => tryIn(await link.watchedLedger()) ?? link.ledger.update(tryIn));
}

async function endTurn(link: ClusterLink, job: NodeJob, balancers: LoadBalancers | undefined): Promise<void> {
  if (!balancers) return;
  await link.ledger.update((ledger) => {
    delete ownPlace(ledger, job)?.leavingSince;
  });
}

/** In a termination, balancers may use the time that eviction does not need, and at least half of it. */
function lastCall({ terminatesAt, policy }: NodeJob): number {
  if (terminatesAt === undefined) return Infinity;
  const end = Date.parse(terminatesAt);
  return end - Math.min(policy.drain.timeout, (end - Date.now()) / 2);
}
