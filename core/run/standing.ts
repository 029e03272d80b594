// Workflows that stand beside a cluster for as long as the fleet file asks for them.
import { formatDuration, type Timestamp } from '../duration.js';
import type { Cluster } from '../fleet/model.js';

export interface StandingKind {
  /** The last part of the workflow's ID. */
  name: string;
  workflowType: string;
  /** What it would do for this cluster, or nothing if the file does not ask for it. */
  describe(cluster: Cluster): string | undefined;
}

export const INVENTORY: StandingKind = {
  name: 'inventory',
  workflowType: 'inventoryWorkflow',
  describe: ({ inventory }) => inventory && `look for changes every ${formatDuration(inventory.interval)}`,
};

export const MEMORY_GUARD: StandingKind = {
  name: 'memory-guard',
  workflowType: 'memoryGuardWorkflow',
  describe: ({ memoryGuard: guard }) =>
    guard &&
    `${guard.observeOnly ? 'report' : 'relieve'} nodes with less than ${guard.availableBelow} of memory available, every ${formatDuration(guard.interval)}`,
};

/** `schedule apply` keeps one workflow of each kind for each cluster that asks for it. */
export const STANDING_KINDS: StandingKind[] = [INVENTORY, MEMORY_GUARD];

/** Names only: the settings are the worker's, and are read again in each round. */
export interface StandingInput {
  fleet: string;
  cluster: string;
}

/** What every standing workflow publishes in its status memo. */
export interface StandingStatus {
  /** The end of the last round that worked. */
  checkedAt?: Timestamp;
  nextAt?: Timestamp;
  /** Why the latest round failed, or what it had to leave out. */
  problem?: { message: string; since: Timestamp };
}

export function standingWorkflowId({ fleet, cluster }: StandingInput, { name }: StandingKind): string {
  return `${fleet}/${cluster}/${name}`;
}
