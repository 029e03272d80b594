// Asks the platform, once. The order goes in the ledger first, and whoever finds one there looks before it asks again.
import { randomUUID } from 'node:crypto';
import { SECOND } from '../../core/duration.js';
import { RefusedError } from '../../core/errors.js';
import { describeReason, type Reason } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { UpgradeOrder } from '../../core/upgrade/order.js';
import type { UpgradeState, Wish } from '../../core/upgrade/pool.js';
import { isUnvouched } from '../../core/upgrade/versions.js';
import { notePool } from '../../core/upgrade/well.js';
import { isSame, type PoolVersion } from '../../core/versions.js';
import { Census } from '../../core/well/census.js';
import { requireOwnCluster } from '../cluster/identity.js';
import { refreshSight, sightOf } from '../cluster/sight.js';
import type { ClusterLink } from '../cluster-link.js';
import { requireMandate } from '../mandate.js';
import { atMostOnce, insist, type Step, unlessTimedOut, waitFor } from '../step.js';
import { closedFor } from '../steps/calendar.js';
import { ownUpgrade, takeBudget } from './budget.js';
import { planPool } from './plan.js';
import { isDue, isWhole, readPool, requirePlatform } from './pools.js';

export type Ordered =
  | { result: 'ordered'; order: UpgradeOrder }
  | { result: 'blocked'; reasons: Reason[] }
  | { result: 'current' | 'untested'; from: PoolVersion; to: PoolVersion };

const PASSING = ['pool-busy', 'cluster-busy', 'job-running', 'pod-awaited'];
const PLAN_AGAIN_EVERY = 30 * SECOND;

export async function orderUpgrade(link: ClusterLink, step: Step, job: NodeJob, wish: Wish): Promise<Ordered> {
  const found = await findOrder(link, step, job);
  if (found) return { result: 'ordered', order: found };
  await takeBudget(link, step, job);
  const { service, pool, nodes, offer, plan } = await planInTurn(link, step, job, wish);
  if ('obstacle' in offer) return { result: 'blocked', reasons: plan.reasons };
  const change = { from: pool.version, to: offer.to };
  if (!isDue({ pool, offer })) return { result: 'current', ...change };
  if (plan.reasons.length > 0) return { result: 'blocked', reasons: plan.reasons };
  if (isUnvouched(change.from, change.to, wish.tested)) return { result: 'untested', ...change };

  const ledger = await link.ledger.read();
  const earlier = ownUpgrade(ledger, job)?.order;
  const { well, baseline } = earlier ?? notePool(nodes, new Census(await sightOf(link)));
  await requireOwnCluster(link);
  await requireMandate(job);
  const closed = closedFor(link, job, ledger, plan.estimate);
  if (closed) throw new StandDownError(closed);

  const order: UpgradeOrder = {
    ...{
      by: job.owner.id,
      id: randomUUID(),
      at: link.clock.timestamp(),
      service: service.name,
      request: offer.request,
    },
    ...{ ...change, well, baseline, warnings: plan.warnings.map(({ message }) => message) },
  };
  const store = (next: UpgradeOrder | undefined, over?: UpgradeOrder) =>
    link.ledger.update((draft) => {
      const entry = draft.upgrade;
      if (entry?.owner.id !== job.owner.id || ![order.id, over?.id].includes(entry.order?.id)) return false;
      entry.order = next;
      return true;
    });
  let isSent = false;
  await atMostOnce(
    step,
    () => store(order, earlier),
    async (sending) => {
      order.operation = await service.upgrade(order.request, link.call(sending)).catch(async (error) => {
        if (error instanceof RefusedError) await insist(step, () => store(earlier, order));
        throw error;
      });
      isSent = true;
    },
  );
  if (!isSent) throw new Error(`The ledger changed while ${job.node} was being planned.`);
  return { result: 'ordered', order };
}

/**
 * The order that the platform is known to have taken, if there is one. That of an earlier execution counts unless it has
 * failed, since a retry is for asking again.
 */
export async function findOrder(link: ClusterLink, step: Step, job: NodeJob): Promise<UpgradeOrder | undefined> {
  const order = ownUpgrade(await link.ledger.read(), job)?.order;
  if (!order) return undefined;
  const { state } = await awaitSign(link, step, job, order);
  if (state === 'absent') await forget(link, order);
  const isOurs = order.by === job.owner.id && state !== 'absent';
  return isOurs || state === 'working' || state === 'done' ? order : undefined;
}

export function forget(link: ClusterLink, order: UpgradeOrder): Promise<void> {
  return link.ledger.update(({ upgrade }) => {
    if (upgrade?.order?.id === order.id) upgrade.order = undefined;
  });
}

/** `absent` only once a request that was on its way would have shown. */
export async function awaitSign(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  order: UpgradeOrder,
): Promise<UpgradeState> {
  const since = Date.now();
  let found!: UpgradeState;
  await waitFor(step, { deadline: Infinity, next: 'Nothing; it ends by itself.' }, async () => {
    const { service } = await requirePlatform(link);
    const isLate = Date.now() - since >= Math.min(service.showsWithin, job.policy.reboot.timeout);
    found = await service.progress(order.request, order.operation, link.call(step));
    return found.state === 'absent' && !isLate ? `${service.name} to show whether it has taken the request` : undefined;
  });
  return orByItsNodes(link, step, job, order, found);
}

/** An upgrade of only the nodes that lagged leaves the pool's own record as it was, so those nodes are its only sign. */
export async function orByItsNodes(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  { from, to }: UpgradeOrder,
  found: UpgradeState,
): Promise<UpgradeState> {
  if (found.state !== 'absent' || !isSame(from, to)) return found;
  await refreshSight(link);
  return isWhole((await readPool(link, step, job.node)).pool) ? { state: 'done' } : found;
}

/** Waits, with the pool untouched, for what is expected to pass. After `drain.timeout` it is blocked. */
async function planInTurn(link: ClusterLink, step: Step, job: NodeJob, wish: Wish) {
  const planNow = async () => {
    await refreshSight(link);
    const read = await readPool(link, step, job.node);
    const offer = await read.pool.offer(wish, link.call(step));
    return { ...read, offer, plan: await planPool(link, step, { pool: read.pool, offer }, read.pools, job.policy) };
  };
  let planned = await planNow();
  const passing = () => {
    const { reasons } = planned.plan;
    return isDue(planned) && reasons.every(({ code }) => PASSING.includes(code)) ? reasons : [];
  };
  if (passing().length === 0) return planned;
  const { timeout } = job.policy.drain;
  const poll = Math.min(PLAN_AGAIN_EVERY, timeout / 20);
  await waitFor(step, { deadline: Date.now() + timeout, poll, next: 'See slipway upgrade --dry-run.' }, async () => {
    planned = await planNow();
    return passing().length > 0 ? `this to pass: ${listSome(passing().map(describeReason))}` : undefined;
  }).catch(unlessTimedOut);
  return planned;
}
