// Outside AKS, the pool that brings a node its requests may also be its only way to the internet.
import * as z from 'zod';
import { MINUTE } from '../../core/duration.js';
import { messageOf } from '../../core/errors.js';
import type { Node } from '../../core/objects/kinds.js';
import type { Obstacle } from '../../core/reason.js';
import { obstacleOn } from '../failures.js';
import { SharedReads } from '../shared-reads.js';
import type { BackendPools } from './backend-pools.js';
import { answerIn } from './errors.js';
import { isAksNode } from './lockdown.js';
import { groupPath, type MachineId, machineOf, machinePath } from './machine-id.js';
import type { ResourceManager } from './resource-manager.js';

const NETWORK_API = '2025-05-01';
/** The interfaces of a uniform scale set are served only at this version. */
const SCALE_SET_NIC_API = '2018-10-01';

const resource = <Shape extends z.ZodRawShape>(shape: Shape) => z.object({ properties: z.object(shape) });
const link = z.object({ id: z.string() }).optional();
const primary = z.boolean().optional();
const NIC = resource({
  primary,
  ipConfigurations: z.array(resource({ primary, subnet: link, publicIPAddress: link })),
});
const SUBNET = resource({ natGateway: link, routeTable: link });
const ROUTE_TABLE = resource({
  routes: z.array(resource({ addressPrefix: z.string().optional(), nextHopType: z.string() })).default([]),
});

const REMEDY =
  'Give the nodes a NAT gateway, or an outbound rule on a pool of its own. If they already go out another way, take the ' +
  "outbound rule off this pool and set disableOutboundSNAT in the cloud controller's configuration.";

export class Outbound {
  readonly #arm: ResourceManager;
  readonly #pools: BackendPools;
  /** By scale set or single machine. */
  readonly #otherWays = new SharedReads<boolean>();

  constructor(arm: ResourceManager, pools: BackendPools) {
    this.#arm = arm;
    this.#pools = pools;
  }

  async obstacle(node: Node, signal: AbortSignal): Promise<Obstacle | undefined> {
    if (isAksNode(node)) return undefined;
    const ways = (await this.#pools.holding(node, signal)).map(({ pool }) => pool).filter((it) => it.isOutbound);
    const [lost] = ways;
    if (!lost || ways.some(({ isInbound }) => !isInbound)) return undefined;
    const cause = `reaches the internet through ${lost.balancer}/${lost.name}, so leaving that pool would cut it off.`;
    const machine = machineOf(node, this.#arm.chosen);
    const key = machine.scaleSet ? `${groupPath(machine)}/${machine.scaleSet}` : machinePath(machine);
    try {
      const isSafe = await this.#otherWays.read(key, { maxAge: MINUTE, signal }, (it) =>
        this.#hasOtherWay(machine, it),
      );
      return isSafe ? undefined : obstacleOn(node, 'outbound-cut', cause, REMEDY);
    } catch (error) {
      if (![403, 404].includes(answerIn(error)?.status ?? 0)) throw error;
      return obstacleOn(node, 'outbound-cut', `${cause} No other way out could be seen. ${messageOf(error)}`, REMEDY);
    }
  }

  /** Each of these outranks the balancer: an address of its own, a NAT gateway, or a route to a firewall or gateway. */
  async #hasOtherWay(machine: MachineId, signal: AbortSignal): Promise<boolean> {
    const nic = primaryOf(await this.#nicsOf(machine, signal));
    const { publicIPAddress, subnet } = primaryOf(nic?.ipConfigurations ?? []) ?? {};
    if (publicIPAddress || !subnet) return publicIPAddress !== undefined;
    const { natGateway, routeTable } = (await this.#read(subnet.id, SUBNET, signal)).properties;
    if (natGateway || !routeTable) return natGateway !== undefined;
    const { routes } = (await this.#read(routeTable.id, ROUTE_TABLE, signal)).properties;
    return routes.some(
      ({ properties }) => properties.addressPrefix === '0.0.0.0/0' && properties.nextHopType !== 'Internet',
    );
  }

  async #nicsOf(machine: MachineId, signal: AbortSignal): Promise<z.infer<typeof NIC>[]> {
    if (!machine.scaleSet)
      return Promise.all((await this.#pools.nicsOf(machine, signal)).map((id) => this.#read(id, NIC, signal)));
    const path = `${machinePath(machine)}/networkInterfaces?api-version=${SCALE_SET_NIC_API}`;
    return this.#arm.getAll(`list the network interfaces of ${machine.scaleSet}`, signal, path, NIC);
  }

  async #read<T>(id: string, shape: z.ZodType<T>, signal: AbortSignal): Promise<T> {
    const url = `${this.#arm.chosen.cloud.resourceManager}${id}?api-version=${NETWORK_API}`;
    return shape.parse((await this.#arm.get(`read ${id.split('/').slice(-2).join('/')}`, signal, url)).body);
  }
}

function primaryOf<T extends { primary?: boolean }>(items: { properties: T }[]): T | undefined {
  return (items.find(({ properties }) => properties.primary) ?? items[0])?.properties;
}
