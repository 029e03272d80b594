// `add-node`: grows the node's scale set or AKS pool by one, and later deletes exactly that machine.
import * as z from 'zod';
import { SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Node } from '../../core/objects/kinds.js';
import { CannotGrowError, obstacleToGrowth, refuse, stopIfRefused } from '../failures.js';
import type { NodeSupply } from '../provider.js';
import { SharedReads } from '../shared-reads.js';
import { agentPool, agentPoolNameOf, clusterOwning } from './agent-pools.js';
import { isMissing } from './errors.js';
import { machineOf, machinePath, parseMachineId } from './machine-id.js';
import { GROUP_ID, type GroupMember, type GroupState, type NodeGroup } from './node-group.js';
import type { ResourceManager } from './resource-manager.js';
import { scaleSet } from './scale-sets.js';

const BEFORE = z.object({ id: GROUP_ID, size: z.number().int(), members: z.array(z.string()) });

/** A group as it was before it grew. */
type Before = z.infer<typeof BEFORE>;

const POLL_INTERVAL = 5 * SECOND;

export function azureSupply(arm: ResourceManager): NodeSupply {
  const states = new SharedReads<GroupState>();
  const open = (id: Before['id']) => openGroup(arm, id);
  return {
    // A group that is busy, perhaps with another node's growth, is no obstacle: the step waits for it.
    obstacle: (like, { signal }) =>
      obstacleToGrowth(groupIdOf(arm, like, signal).then((id) => readUnopposed(open(id), signal))),

    async prepare(like, { signal }) {
      const id = await groupIdOf(arm, like, signal);
      const group = open(id);
      const { size } = await readGrowable(group, signal);
      const members = (await group.members(signal)).map(({ name }) => name);
      return JSON.stringify({ id, size, members } satisfies Before);
    },

    async add(_like, prepared, { signal }) {
      const before = parseBefore(prepared);
      const state = await readUnchanged(open(before.id), before, signal).catch(refuse);
      await state.resize(before.size + 1, signal);
      return undefined;
    },

    async identify(_like, prepared, newcomers, { signal }) {
      const before = parseBefore(prepared);
      const group = open(before.id);
      if (newcomers.length > 0) {
        // A later growth waits for ours to end, so ours is the oldest new machine, whichever joins first.
        const ours = (await group.members(signal)).find(({ name }) => !before.members.includes(name));
        const node = ours && newcomers.find(({ spec }) => isMachine(ours, spec.providerID));
        if (node) return node;
      }
      const state = await states.read(prepared, { maxAge: POLL_INTERVAL, signal }, (shared) => group.read(shared));
      if (state.provisioningState !== 'Failed') return undefined;
      // Not permanent: a machine may come out of a failed operation all the same, and must then be found.
      throw new Error(`Azure failed to grow ${group.title}; its activity log says why`);
    },

    async remove(added, prepared, { signal }) {
      const before = parseBefore(prepared);
      await removeAdded(open(before.id), before, added, signal).catch(
        (error) => isMissing(error) || stopIfRefused(error),
      );
    },
  };
}

export function openGroup(arm: ResourceManager, id: Before['id']): NodeGroup {
  return id.kind === 'aks' ? agentPool(arm, id) : scaleSet(arm, id);
}

export function isAtRest({ provisioningState = 'Succeeded' }: GroupState): boolean {
  return ['Succeeded', 'Failed', 'Canceled'].includes(provisioningState);
}

async function groupIdOf(arm: ResourceManager, node: Node, signal: AbortSignal): Promise<Before['id']> {
  const machine = machineOf(node, arm.chosen);
  const { subscription, group } = machine;
  const pool = agentPoolNameOf(node);
  if (pool) return { ...(await clusterOwning(arm, machine, signal)), kind: 'aks', name: pool };
  if (machine.scaleSet) return { subscription, group, kind: 'uniform', name: machine.scaleSet };
  const { virtualMachineScaleSet } = await arm
    .service('compute', subscription)
    .read(`read the machine of ${node.metadata.name}`, signal, (sdk) => sdk.virtualMachines.get(group, machine.name));
  const name = virtualMachineScaleSet?.id?.split('/').at(-1);
  if (name) return { subscription, group, kind: 'flexible', name };
  throw new CannotGrowError(node.metadata.name, {
    cause: 'is a single virtual machine, with no scale set to grow.',
    remedy: 'Add a node by hand, or allow another remedy.',
    permanent: true,
  });
}

async function readUnopposed(group: NodeGroup, signal: AbortSignal): Promise<GroupState> {
  const state = await group.read(signal);
  if (!state.objection) return state;
  throw new CannotGrowError(group.title, { ...state.objection, cause: `cannot grow: ${state.objection.cause}` });
}

async function readGrowable(group: NodeGroup, signal: AbortSignal): Promise<GroupState> {
  const state = await readUnopposed(group, signal);
  if (isAtRest(state)) return state;
  throw new Error(`Cannot grow ${group.title} yet: it is ${state.provisioningState?.toLowerCase()}.`);
}

async function readUnchanged(group: NodeGroup, before: Before, signal: AbortSignal): Promise<GroupState> {
  const state = await readGrowable(group, signal);
  if (state.size === before.size) return state;
  throw new Error(`Cannot grow ${group.title} yet: its size has just changed from ${before.size} to ${state.size}.`);
}

async function removeAdded(
  group: NodeGroup,
  before: Before,
  added: { name: string; providerId?: string },
  signal: AbortSignal,
): Promise<void> {
  const member = (await group.members(signal)).find((candidate) =>
    added.providerId ? isMachine(candidate, added.providerId) : candidate.hostName?.toLowerCase() === added.name,
  );
  if (!member) return;
  if (before.members.includes(member.name)) {
    throw new PermanentError(
      `${added.name} was in ${group.title} before it grew, so it stays. Check the size by hand.`,
    );
  }
  await group.remove(member, signal);
}

export function isMachine(member: GroupMember, providerId = ''): boolean {
  const machine = parseMachineId(providerId);
  return machine !== undefined && machinePath(machine) === machinePath(member);
}

export function parseBefore(prepared: string): Before {
  try {
    return BEFORE.parse(JSON.parse(prepared));
  } catch {
    throw new PermanentError(
      "The record of the added node is not the Azure provider's. Check the pool's size by hand.",
    );
  }
}
