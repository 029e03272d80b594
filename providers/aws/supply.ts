// `add-node` for Auto Scaling groups: one more desired instance, and later exactly that instance less.
import { randomUUID } from 'node:crypto';
import type { AutoScalingGroup } from '@aws-sdk/client-auto-scaling';
import * as z from 'zod';
import { DAY, MINUTE } from '../../core/duration.js';
import { PermanentError, RefusedError } from '../../core/errors.js';
import type { Node } from '../../core/objects/kinds.js';
import { CannotGrowError, type Objection, obstacleToGrowth, refuse, stopIfRefused } from '../failures.js';
import type { Call, NodeSupply } from '../provider.js';
import type { Account } from './api/account.js';
import { type AwsApi, refusal } from './api/api.js';
import { instanceIdIn, instanceIdOf } from './placement.js';
import { describeGroup, groupNameOf, isOnStandby, isSuspended, isWeighted, stateIn } from './scaling-groups.js';

const orderSchema = z.object({
  id: z.string(),
  region: z.string().optional(),
  group: z.string(),
  /** The group's instances before the growth. None of them is ever ours. */
  before: z.array(z.string()),
});
type Order = z.infer<typeof orderSchema>;

/** An order that may have reached AWS. The note is what keeps orders for one group apart. */
interface Growth {
  group: string;
  at: number;
  /** Between reading the desired capacity and setting it, when a second order would be lost or undo this one. */
  asking: boolean;
  instanceId?: string;
  /** It is over. The note stays while an open order could take its instance for its own, or a late worker place it. */
  ended?: 'filled' | 'withdrawn';
}

/** By order ID. */
type Growths = Record<string, Growth>;

const NOTE = 'aws-growth';
/** After this long, an order that is still asking belongs to a worker that died. */
const LONGEST_ASKING = 3 * MINUTE;
const UNFILLED_ORDER_LIFE = 7 * DAY;
const BY_HAND = 'Add a node yourself, or allow another remedy in policy.drain.remedies.';

export function awsSupply(account: Account): NodeSupply {
  const open = (prepared: string) => {
    const order = parseOrder(prepared);
    return [account.in(order.region), order] as const;
  };
  return {
    obstacle: async (like, call) => obstacleToGrowth(prepare(account.near(like), like, call)),
    prepare: async (like, call) => JSON.stringify(await prepare(account.near(like), like, call)),
    add: async (_like, prepared, call) => add(...open(prepared), call),
    identify: async (_like, prepared, newcomers, call) => identify(...open(prepared), newcomers, call),
    remove: async (added, prepared, call) => remove(...open(prepared), added, call),
  };
}

export function parseOrder(prepared: string): Order {
  return orderSchema.parse(JSON.parse(prepared));
}

async function prepare(api: AwsApi, like: Node, { signal }: Call): Promise<Order> {
  const name = await groupNameOf(api, instanceIdOf(like), signal);
  if (!name) {
    const cause = 'is in no Auto Scaling group, so Slipway cannot add a node like it.';
    throw new CannotGrowError(like.metadata.name, { cause, remedy: BY_HAND, permanent: true });
  }
  const group = await groupWithRoom(api, name, signal);
  return { id: randomUUID(), region: api.region, group: name, before: instanceIdsOf(group) };
}

async function add(api: AwsApi, order: Order, call: Call): Promise<undefined> {
  if (!(await startAsking(order, call))) return;
  try {
    const { DesiredCapacity = 0 } = await groupWithRoom(api, order.group, call.signal).catch(refusal);
    const request = { AutoScalingGroupName: order.group, DesiredCapacity: DesiredCapacity + 1 };
    await api.once('autoscaling', 'setDesiredCapacity', request, call.signal);
  } catch (error) {
    await change(call, order, error instanceof RefusedError ? () => undefined : stopAsking);
    throw error;
  }
  await change(call, order, stopAsking);
}

/** False if this order has been placed before. */
async function startAsking(order: Order, call: Call): Promise<boolean> {
  let placedBefore = false;
  const now = Date.now();
  const growth = await change(call, order, (known, others) => {
    placedBefore = known !== undefined;
    return (
      known ??
      (others.some((other) => isAskingOf(order.group, other))
        ? undefined
        : { group: order.group, at: now, asking: true })
    );
  }).catch(refuse);
  if (growth) return !placedBefore;
  throw new RefusedError(`Auto Scaling group ${order.group} is being grown for another node.`, { transient: true });
}

function isAskingOf(group: string, growth: Growth): boolean {
  return growth.group === group && growth.asking && growth.at > Date.now() - LONGEST_ASKING;
}

/** Gives up an order that has left no trace in its group. It throws while the order may still be on its way. */
export async function withdraw(api: AwsApi, order: Order, call: Call): Promise<boolean> {
  const seen = (await call.notes.read<Growths>(NOTE))?.[order.id];
  const group = await describeGroup(api, order.group, call.signal);
  const counted = instanceIdsOf(group).filter((id) => stateIn(group, id) === 'present');
  const standing = group?.Instances?.filter(isOnStandby).length ?? 0;
  const isShort = (group?.DesiredCapacity ?? 0) > counted.length - standing;
  if (isShort || counted.some((id) => !order.before.includes(id))) return false;
  const growth = await change(call, order, (known) =>
    known?.at !== seen?.at || (seen && isAskingOf(order.group, seen))
      ? known
      : { group: order.group, at: Date.now(), asking: false, ended: 'withdrawn' },
  );
  if (growth?.ended) return true;
  throw new Error(`the request to grow Auto Scaling group ${order.group} may still be on its way`);
}

/**
 * Terminates one instance and lowers the desired capacity, in turn with growths: one that read the number before and set
 * it afterwards would put it back. Sent once for each look at the group, since a blind retry could lower it twice.
 */
export async function shrink(api: AwsApi, order: Order, instanceId: string, call: Call): Promise<void> {
  let hasTurn = false;
  await change(call, order, (known, others) => {
    hasTurn = !others.some((other) => isAskingOf(order.group, other));
    return hasTurn ? { ...known, group: order.group, at: Date.now(), asking: true } : known;
  }).catch(refuse);
  if (!hasTurn)
    throw new RefusedError(`Auto Scaling group ${order.group} is being changed for another node.`, { transient: true });
  const end = (ended?: 'filled') => change(call, order, (known) => known && { ...known, asking: false, ended });
  try {
    const group = await describeGroup(api, order.group, call.signal).catch(refusal);
    const request = { InstanceId: instanceId, ShouldDecrementDesiredCapacity: true };
    if (stateIn(group, instanceId) === 'present')
      await api.once('autoscaling', 'terminateInstanceInAutoScalingGroup', request, call.signal);
  } catch (error) {
    await end(error instanceof RefusedError ? undefined : 'filled');
    throw error;
  }
  await end('filled');
}

function stopAsking(growth: Growth | undefined): Growth | undefined {
  return growth && { ...growth, asking: false };
}

async function identify(api: AwsApi, order: Order, newcomers: Node[], call: Call): Promise<Node | undefined> {
  if (newcomers.length === 0) return undefined;
  const nodes = new Map(newcomers.map((node) => [instanceIdIn(node.spec.providerID), node]));
  const group = await describeGroup(api, order.group, call.signal);
  const candidates = instanceIdsOf(group).filter((id) => nodes.has(id) && !order.before.includes(id));
  const growth = await change(call, order, (known, others) => {
    if (!known || known.instanceId) return known;
    return { ...known, instanceId: candidates.find((id) => !others.some(({ instanceId }) => instanceId === id)) };
  });
  return growth?.instanceId ? nodes.get(growth.instanceId) : undefined;
}

async function remove(api: AwsApi, order: Order, added: { providerId?: string }, call: Call): Promise<void> {
  const growth = (await call.notes.read<Growths>(NOTE))?.[order.id];
  const instanceId = instanceIdIn(added.providerId) ?? growth?.instanceId;
  if (!instanceId && !growth) return;
  if (!instanceId || order.before.includes(instanceId)) {
    throw new PermanentError(
      `Slipway cannot tell which instance it added to Auto Scaling group ${order.group}, so it removed none. ` +
        "Check the group's instances and its desired capacity.",
    );
  }
  await shrink(api, order, instanceId, call).catch(stopIfRefused);
}

/** How many instances have been added to the group that are still to be removed. */
export async function countGrowths(name: string, { notes }: Call): Promise<number> {
  return Object.values((await notes.read<Growths>(NOTE)) ?? {}).filter(({ group, ended }) => group === name && !ended)
    .length;
}

async function groupWithRoom(api: AwsApi, name: string, signal: AbortSignal): Promise<AutoScalingGroup> {
  const title = `Auto Scaling group ${name}`;
  const group = await describeGroup(api, name, signal);
  if (!group) throw new CannotGrowError(title, { cause: 'no longer exists.', remedy: BY_HAND, permanent: true });
  const objection = objectionTo(group);
  if (objection) throw new CannotGrowError(title, objection);
  return group;
}

function objectionTo(group: AutoScalingGroup): Objection | undefined {
  if (isWeighted(group)) {
    const cause = 'has weighted capacity, so one more unit of it may be no new instance at all.';
    return { cause, remedy: BY_HAND, permanent: true };
  }
  // An instance in Standby is not counted in the desired capacity, and needs its room back.
  if ((group.DesiredCapacity ?? 0) + (group.Instances?.filter(isOnStandby).length ?? 0) >= (group.MaxSize ?? 0)) {
    const remedy = 'Raise its MaxSize by one, or allow another remedy in policy.drain.remedies.';
    return { cause: `is at its maximum size of ${group.MaxSize}.`, remedy, permanent: false };
  }
  if (!isSuspended(group, 'Launch')) return undefined;
  return { cause: 'cannot grow while its Launch process is suspended.', remedy: 'Resume it.', permanent: false };
}

function instanceIdsOf(group: AutoScalingGroup | undefined): string[] {
  return (group?.Instances ?? []).flatMap(({ InstanceId }) => InstanceId ?? []);
}

async function change(
  { notes }: Call,
  { id }: Order,
  edit: (known: Growth | undefined, others: Growth[]) => Growth | undefined,
): Promise<Growth | undefined> {
  const all = await notes.update<Growths>(NOTE, ({ [id]: known, ...others } = {}) => {
    const kept = Object.entries(others).filter(([, it]) => it.instanceId || it.at > Date.now() - UNFILLED_ORDER_LIFE);
    const edited = edit(known, Object.values(others));
    if (edited) kept.push([id, edited]);
    const isOpen = ({ group }: Growth) => kept.some(([, it]) => it.group === group && !it.instanceId && !it.ended);
    const needed = kept.filter(([, it]) => it.ended !== 'filled' || it.asking || isOpen(it));
    return needed.length > 0 ? Object.fromEntries(needed) : undefined;
  });
  return all?.[id];
}
