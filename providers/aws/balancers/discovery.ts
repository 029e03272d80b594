// AWS cannot be asked which target groups hold a target, so each group has to be read. This remembers where to look.
import { MINUTE, type Millis } from '../../../core/duration.js';
import { SharedReads } from '../../shared-reads.js';
import type { AwsApi } from '../api/api.js';
import { describeInstances } from '../instances.js';
import { ClassicBalancers } from './classic.js';
import { mapFew } from './map-few.js';
import type { Member, Pool, Reading } from './model.js';
import { type Group, TargetGroups } from './target-groups.js';

/** How long a group that holds only other people's targets goes unread. */
const MEMORY: Millis = 5 * MINUTE;

/** The balancers of one region. */
export class Discovery {
  readonly groups: TargetGroups;
  readonly classic: ClassicBalancers;
  readonly #api: AwsApi;
  readonly #rounds = new SharedReads<Reading[]>();
  /** Every instance that was asked about and exists. A terminated one has no VPC. */
  readonly #vpcs = new Map<string, string | undefined>();
  readonly #lastSeen = new Map<string, { at: number; memberIds: string[] }>();
  /** Groups that have ever held one of our instances, and so may get another at any moment. */
  readonly #ours = new Set<string>();
  readonly #firstAsked = new Map<string, number>();
  readonly #drainTimes = new SharedReads<Millis>();

  constructor(api: AwsApi) {
    this.#api = api;
    this.groups = new TargetGroups(api);
    this.classic = new ClassicBalancers(api);
  }

  /** Fresh readings of the pools that hold any of these instances. */
  async holdingInstances(ids: string[], signal: AbortSignal): Promise<Reading[]> {
    return holding(await this.#rounds.read('instances', { items: ids, signal }, this.#readInstances.bind(this)), ids);
  }

  /** Fresh readings of the `ip` groups that hold any of these addresses, in the VPC of the instance. */
  async holdingAddresses(instanceId: string, addresses: string[], signal: AbortSignal): Promise<Reading[]> {
    await this.#learnVpcs([instanceId], signal);
    const vpcId = this.#vpcs.get(instanceId);
    const readings = await this.#rounds.read('addresses', { items: addresses, signal }, this.#readAddresses.bind(this));
    // Other VPCs may use the same addresses for something else.
    return holding(readings, addresses).filter(({ pool }) => vpcId === undefined || pool.vpcId === vpcId);
  }

  /** Whether an instance that was asked about exists in this account and region. */
  knows(instanceId: string): boolean {
    return this.#vpcs.has(instanceId);
  }

  async #readInstances(signal: AbortSignal, ids: string[]): Promise<Reading[]> {
    await this.#learnVpcs(ids, signal);
    const groups = await this.#listGroups('instance', signal);
    const unknown = groups.filter(({ id }) => !this.#ours.has(id));
    await this.#scan(unknown, performance.now() - MEMORY, signal);
    const likely = groups.filter((group) => this.#mayHoldOurs(group));
    return [...(await this.#readGroups(likely, ids, signal)), ...(await this.#readClassic(ids, signal))];
  }

  /** Addresses pass from pod to pod, so what was seen before the first question about one says nothing about it. */
  async #readAddresses(signal: AbortSignal, addresses: string[]): Promise<Reading[]> {
    const now = performance.now();
    for (const [address, at] of this.#firstAsked) if (at < now - MEMORY) this.#firstAsked.delete(address);
    for (const address of addresses) if (!this.#firstAsked.has(address)) this.#firstAsked.set(address, now);
    const groups = await this.#listGroups('ip', signal);
    await this.#scan(groups, Math.max(...addresses.map((address) => this.#firstAsked.get(address) ?? now)), signal);
    const held = ({ id }: Group) => this.#lastSeen.get(id)?.memberIds.some((member) => addresses.includes(member));
    return this.#readGroups(groups.filter(held), addresses, signal);
  }

  async #learnVpcs(ids: string[], signal: AbortSignal): Promise<void> {
    const unknown = ids.filter((id) => !this.#vpcs.has(id));
    for (const { InstanceId, VpcId } of await describeInstances(this.#api, unknown, signal)) {
      if (InstanceId) this.#vpcs.set(InstanceId, VpcId);
    }
  }

  async #listGroups(targetType: string, signal: AbortSignal): Promise<Group[]> {
    const vpcs = new Set(this.#vpcs.values());
    const onlyTerminated = vpcs.size === 1 && vpcs.has(undefined);
    const groups = await this.groups.list(signal);
    return groups.filter((group) => group.targetType === targetType && (onlyTerminated || vpcs.has(group.vpcId)));
  }

  #mayHoldOurs({ id, attached }: Group): boolean {
    const memberIds = this.#lastSeen.get(id)?.memberIds ?? [];
    if (memberIds.some((member) => this.#vpcs.has(member))) this.#ours.add(id);
    return this.#ours.has(id) || (attached && memberIds.length === 0);
  }

  /** Reads the groups not seen since then. Progress is kept, so a scan that fails goes on where it stopped. */
  async #scan(groups: Group[], since: number, signal: AbortSignal): Promise<void> {
    const stale = groups.filter(({ id }) => (this.#lastSeen.get(id)?.at ?? -Infinity) < since);
    await mapFew(stale, (group) => this.#membersOf(group, signal));
  }

  async #membersOf({ id }: Group, signal: AbortSignal): Promise<Member[]> {
    const at = performance.now();
    const members = (await this.groups.members(id, signal)) ?? [];
    this.#lastSeen.set(id, { at, memberIds: members.map((member) => member.id) });
    return members;
  }

  async #readGroups(groups: Group[], ids: string[], signal: AbortSignal): Promise<Reading[]> {
    const read = await mapFew(groups, async (pool) => ({ pool, members: await this.#membersOf(pool, signal) }));
    return mapFew(holding(read, ids), async (it) => ({ ...it, drainTime: await this.#drainTime(it.pool, signal) }));
  }

  async #readClassic(ids: string[], signal: AbortSignal): Promise<Reading[]> {
    const wanted = new Set(ids);
    const balancers = (await this.classic.list(signal)).filter((it) => it.instanceIds.some((id) => wanted.has(id)));
    return mapFew(balancers, async (pool) => {
      const members = (await this.classic.members(pool.id, signal)) ?? [];
      return {
        pool,
        members: members.map((member) => ({ ...member, healthCheckPort: pool.healthCheckPort })),
        drainTime: await this.#drainTime(pool, signal),
      };
    });
  }

  #drainTime({ kind, id }: Pool, signal: AbortSignal): Promise<Millis> {
    const pools = kind === 'group' ? this.groups : this.classic;
    return this.#drainTimes.read(id, { maxAge: MEMORY, signal }, (shared) => pools.drainTime(id, shared));
  }
}

function holding<R extends { members: Member[] }>(readings: R[], ids: string[]): R[] {
  const wanted = new Set(ids);
  return readings.filter(({ members }) => members.some(({ id }) => wanted.has(id)));
}
