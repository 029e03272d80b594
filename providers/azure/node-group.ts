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
  /** Why its size must not be set by hand, with the next move. */
  objection?: string;
  /** One request, which Azure refuses if the group has changed since this read. */
  resize(size: number, signal: AbortSignal): Promise<unknown>;
}

export interface GroupMember {
  /** The last part of its resource ID. */
  name: string;
  /** As `machinePath` writes it. */
  path: string;
  hostName?: string;
}

export const AUTOSCALED: string =
  'the cluster autoscaler sets its size. Raise its minimum by one for the maintenance, or allow another remedy.';
