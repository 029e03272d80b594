import { MINUTE, SECOND } from '../../core/duration.js';
import { entriesOf, type Ledger, ownEntry, type Place } from '../../core/ledger.js';
import type { Mark, Target } from '../../core/mark.js';
import type { Node } from '../../core/objects/kinds.js';
import { EXCLUDE_LABEL } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import type { BalancerWait, NodeJob } from '../../core/run/node.js';
import { isLocal, timedWait } from '../../core/services.js';
import { within } from '../../core/signals.js';
import { listSome } from '../../core/text.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editOwned, type Owned, readOwned, setFlag } from '../../kubernetes/marks.js';
import type { Machinery } from '../../providers/machinery.js';
import { describeTarget, type FoundTarget, isRegistered, listServices, NodeBalancers } from '../balancers.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor, waitOut } from '../step.js';
import { standDownIfFrozen } from './calendar.js';
import { findStranded, lastTarget, mayStrand, serveElsewhere } from './serve-elsewhere.js';

const LONGEST_TURN = 2 * MINUTE;
/** After this it is worth asking whether its workflow was terminated, and what that had sent has arrived. */
const SLOW_TURN = 15 * SECOND;

/** The names of the node's balancers, or `none` where no balancer can hold it and no wait is set. */
export type Deregistered = string[] | 'none';

/** Sets the exclude label, so that no controller puts the node back, and then tells its balancers. */
export async function deregister(link: ClusterLink, step: Step, job: NodeJob): Promise<Deregistered> {
  const found = await readOwned(link, job);
  // With the machine going anyway, a search that is slow or fails must not keep a controller from draining it.
  if (job.terminatesAt !== undefined) await editOwned(link, job, (ours) => setFlag(ours, 'labels', EXCLUDE_LABEL));
  const [balancers, services] = await Promise.all([NodeBalancers.of(link, step, found.node), listServices(link)]);
  const guardsServices = !found.mark.targets && mayStrand(job, found.node, services);
  if (guardsServices && !found.mark.ahead) await serveElsewhere(link, step, job, found, { balancers, services });

  const hasTurn = balancers.areKnown || services.some(isLocal);
  if (hasTurn) await takeTurn(link, step, job);
  const [stranded] = guardsServices ? (await findStranded(link, job.node, services)).stranded : [];
  if (stranded) throw lastTarget(job, nameOf(stranded));
  // An earlier attempt's list stands: by now a balancer may no longer show those targets, or not as they were.
  const targets = found.mark.targets ?? unlessLast(job, await balancers.find());

  await editOwned(link, job, (ours) => {
    ours.mark.targets ??= targets;
    ours.mark.deregisteredAt ??= link.clock.timestamp();
    setFlag(ours, 'labels', EXCLUDE_LABEL);
  });
  await balancers.deregister(targets);
  if (hasTurn && (targets.length === 0 || job.remedies?.skipBalancerWait)) await endTurn(link, job);
  const hasWait = timedWait(job.policy) > 0 || balancers.unseen(services, targets).length > 0;
  const hasNone = !balancers.areKnown && targets.length === 0 && !hasWait && !job.remedies?.skipBalancerWait;
  return hasNone ? 'none' : [...new Set(targets.map(describeTarget))];
}

/** Waits until no balancer sends to the node: for each API's own word, and for the timed wait beside them. */
export async function waitForDrain(link: ClusterLink, step: Step, job: NodeJob): Promise<BalancerWait> {
  const start = Date.now();
  const found = await readOwned(link, job);
  const balancers = await NodeBalancers.of(link, step, found.node);
  const thawed = () => standDownIfFrozen(link, job);
  const { mark } = job.terminatesAt
    ? await drainInAHurry(link, step, job, found, thawed)
    : await drainAndSearch(link, step, job, found, thawed);
  const { targets = [] } = mark;

  const isSkipped = job.remedies?.skipBalancerWait;
  const unseen = balancers.unseen(await listServices(link), targets);
  const timed = timedWait(job.policy, unseen);
  const afterwards = isSkipped ? [] : targets.flatMap((target) => balancers.sourceOf(target)?.unverifiedDrain ?? []);
  const end = Math.max(
    start + timed,
    ...afterwards.map((wait) => Date.now() + (job.policy.loadBalancers.wait || wait)),
  );
  const through = unseen.length > 0 ? ` through ${listSome(unseen.map(nameOf))}` : '';
  await waitOut(step, Math.min(end, lastCall(job)), `connections${through} to end, which no API can confirm`, thawed);

  if (isSkipped) return 'skipped';
  if (unseen.length > 0 || afterwards.length > 0) return 'unverified';
  if (targets.length > 0) return 'verified';
  return timed > 0 ? 'unverified' : 'none';
}

/** The look before the reboot. A balancer may have forgotten the drain, or have gained a target on the node. */
export async function keepDrained(link: Kube & Machinery, step: Step, job: NodeJob, ours: Owned): Promise<void> {
  if (job.remedies?.skipBalancerWait) return;
  const balancers = await NodeBalancers.of(link, step, ours.node);
  // After a wait, the search is as old as that wait was long.
  for (let latest = ours, hasWaited = true; hasWaited; ) {
    const isSlow = await balancers.refresh();
    latest = await recordLate(link, job, latest, balancers);
    hasWaited = (await awaitTargets(link, step, job, latest)) && isSlow;
  }
}

/** The complete search runs while the known targets drain, and what it finds is drained too before any pod leaves. */
async function drainAndSearch(
  link: Kube & Machinery,
  step: Step,
  job: NodeJob,
  ours: Owned,
  check: () => Promise<void>,
) {
  if (job.remedies?.skipBalancerWait) return ours;
  const balancers = await NodeBalancers.of(link, step, ours.node);
  const search = balancers.refresh();
  search.catch(() => {});
  await awaitTargets(link, step, job, ours, check);
  const latest = (await search) ? await recordLate(link, job, ours, balancers) : ours;
  if (latest !== ours) await awaitTargets(link, step, job, latest, check);
  return latest;
}

/** A termination has time for one drain, so the search comes first, gets half of that time, and may fail. */
async function drainInAHurry(
  link: Kube & Machinery,
  step: Step,
  job: NodeJob,
  ours: Owned,
  check: () => Promise<void>,
) {
  const latest = await within(Math.max(0, lastCall(job) - Date.now()) / 2, step.signal, async (signal) => {
    const balancers = await NodeBalancers.of(link, { signal }, ours.node);
    return (await balancers.refresh()) ? recordLate(link, job, ours, balancers) : ours;
  }).catch(() => ours);
  await awaitTargets(link, step, job, latest, check);
  return latest;
}

/** Adds to the mark the targets that it lacks. With none, `ours` is returned as it is. */
async function recordLate(link: Kube, job: NodeJob, ours: Owned, balancers: NodeBalancers): Promise<Owned> {
  const isSame = (a: Target, b: Target) =>
    a.id === b.id && a.port === b.port && a.address === b.address && balancers.sourceOf(a) === balancers.sourceOf(b);
  const newTo = ({ mark }: Owned, targets: Target[]) => targets.filter((a) => !mark.targets?.some((b) => isSame(a, b)));
  const found = await balancers.find();
  const added = unlessLast(
    job,
    found.filter((target) => newTo(ours, [target]).length > 0),
  );
  const record = (draft: Owned) => {
    draft.mark.targets = [...(draft.mark.targets ?? []), ...newTo(draft, added)];
  };
  return added.length > 0 ? editOwned(link, job, record) : ours;
}

/**
 * While the machine is down, a listed balancer that reloads would send to it again, as would a controller that still
 * takes a pod there for ready. The next look mends a failure.
 */
export async function stayOut(link: Kube & Machinery, step: Step, job: NodeJob, node: Node, mark: Mark): Promise<void> {
  const balancers = await NodeBalancers.of(link, step, node);
  const listed =
    mark.targets?.filter((target) => target.address || balancers.sourceOf(target) !== balancers.platform) ?? [];
  const states = await balancers.states(listed).catch(() => undefined);
  const back = listed.filter((target) => isRegistered(states?.get(target)));
  if (back.length === 0) return;
  await readOwned(link, job);
  await balancers.deregister(back).catch(() => {});
}

/** Returns once every recorded target has drained, deregistering again any that has come back. True if it waited. */
async function awaitTargets(
  link: Kube & Machinery,
  step: Step,
  job: NodeJob,
  { node, mark }: Owned,
  check?: () => Promise<void>,
): Promise<boolean> {
  const { targets = [] } = mark;
  if (targets.length === 0 || job.remedies?.skipBalancerWait) return false;
  const balancers = await NodeBalancers.of(link, step, node);
  const longest = Math.max(...targets.map(({ drainTime }) => drainTime));
  const deadline = Math.min(Date.now() + longest + job.policy.loadBalancers.timeout, lastCall(job));
  const expectedAt = mark.deregisteredAt ? link.clock.local(mark.deregisteredAt) + longest : undefined;
  const next = 'Check the balancer for long connections, and whether a controller registers the node again.';
  let hasTurn = !mark.drain;
  let hasWaited = false;

  await waitFor(step, { deadline, expectedAt, next }, async () => {
    await check?.();
    const states = await balancers.states(targets);
    const registered = targets.filter((target) => isRegistered(states.get(target)));
    if (registered.length > 0) {
      // After a `recover` the targets are back for good, and no longer this run's to take out.
      await readOwned(link, job);
      await balancers.deregister(registered);
    } else if (hasTurn) await endTurn(link, job);
    hasTurn &&= registered.length > 0;
    const pending = targets.filter((target) => states.get(target) !== 'absent' && states.get(target) !== 'deleted');
    hasWaited ||= pending.length > 0;
    return pending.length > 0 ? `balancer ${listSome(pending.map(describeTarget))} to drain` : undefined;
  });
  return hasWaited;
}

function unlessLast(job: NodeJob, found: FoundTarget[]): Target[] {
  const last = found.find(({ lastHealthy }) => lastHealthy);
  if (last && !job.remedies?.skipBalancerWait && job.terminatesAt === undefined) throw lastTarget(job, last.balancer);
  return found.map(({ lastHealthy: _, ...target }) => target);
}

/** Two nodes that look at once would each see the other as healthy, and leave the balancer empty between them. */
async function takeTurn(link: Kube, step: Step, job: NodeJob): Promise<void> {
  if (job.terminatesAt !== undefined) return;
  const options = { deadline: Infinity, sources: [link.view.ledger], next: 'Nothing; nodes leave balancers in turn.' };
  const ended = new Set<string>();
  const ageOf = ({ leavingSince }: Place) => link.clock.now() - Date.parse(leavingSince ?? '');
  const tryIn = (ledger: Ledger) => {
    const isLeaving = ([node, place]: [string, Place]) =>
      node !== job.node && ageOf(place) < LONGEST_TURN && !ended.has(place.owner.id);
    const [ahead] = Object.entries(entriesOf(ledger)).find(isLeaving) ?? [];
    const place = ownEntry(ledger, job);
    if (place && !ahead) place.leavingSince = link.clock.timestamp();
    return ahead && `${ahead} to leave its balancers first`;
  };
  await waitFor(step, options, async () => {
    // The watched copy spares the API server a read by every waiter at every change.
    const seen = await link.watchedLedger();
    const slow = Object.values(entriesOf(seen)).filter((it) => ageOf(it) > SLOW_TURN && !ended.has(it.owner.id));
    for (const { owner } of slow) if (await step.findEnded(owner)) ended.add(owner.id);
    return tryIn(seen) ?? link.ledger.update(tryIn);
  });
}

async function endTurn(link: Kube, job: NodeJob): Promise<void> {
  await link.ledger.update((ledger) => {
    delete ownEntry(ledger, job)?.leavingSince;
  });
}

/** In a termination, balancers may use the time that eviction does not need, and at least half of it. */
function lastCall({ terminatesAt, policy }: NodeJob): number {
  if (terminatesAt === undefined) return Infinity;
  const end = Date.parse(terminatesAt);
  return end - Math.min(policy.drain.timeout, (end - Date.now()) / 2);
}
