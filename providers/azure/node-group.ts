import * as z from 'zod';
import type { Objection } from '../failures.js';
import type { MachineId } from './machine-id.js';

const PLACE = { subscription: z.string(), group: z.string(), name: z.string() };
const SCALE_SET_ID = z.object({ ...PLACE, kind: z.enum(['uniform', 'flexible']) });
/** `group` is the cluster's resource group, and not its nodes'. */
const AGENT_POOL_ID = z.object({ ...PLACE, kind: z.literal('aks'), cluster: z.string() });

export const GROUP_ID = z.union([SCALE_SET_ID, AGENT_POOL_ID]);
export type ScaleSetId = z.infer<typeof SCALE_SET_ID>;
export type AgentPoolId = z.infer<typeof AGENT_POOL_ID>;

/** A scale set or an AKS pool: machines of one kind, whose number can be set. */
export interface NodeGroup {
  /** Such as `AKS pool system`. */
  title: string;
  read(signal: AbortSignal): Promise<GroupState>;
  /** Oldest first. */
  members(signal: AbortSignal): Promise<GroupMember[]>;
  remove(member: GroupMember, signal: AbortSignal): Promise<unknown>;
}

export interface GroupState {
  size: number;
  provisioningState?: string;
  /** Why its size must not be set by hand. */
  objection?: Objection;
  /** One request, which Azure refuses if the group has changed since this read. */
  resize(size: number, signal: AbortSignal): Promise<unknown>;
}

export type GroupMember = MachineId & { hostName?: string; isBeingDeleted?: boolean };

export const AUTOSCALED: Objection = {
  cause: 'the cluster autoscaler sets its size.',
  remedy: 'Raise its minimum by one for the maintenance, or allow another remedy.',
  permanent: true,
};

/** For a group of a kind that Slipway cannot grow. */
export function unfit(cause: string): Objection {
  return { cause, remedy: 'Allow another remedy.', permanent: true };
}
