// What makes Azure refuse a restart whatever the worker's role. None of it shows on the node or in the role's rights.
import type { ManagedCluster } from '@azure/arm-containerservice';
import * as z from 'zod';
import { MINUTE } from '../../core/duration.js';
import type { Node } from '../../core/objects/kinds.js';
import type { Obstacle } from '../../core/reason.js';
import { plainText } from '../../core/text.js';
import { obstacleOn } from '../failures.js';
import { SharedReads } from '../shared-reads.js';
import { groupPath, type MachineId, machineOf, machinePath } from './machine-id.js';
import type { ResourceManager } from './resource-manager.js';

const LOCKS = '/providers/microsoft.authorization/locks';
const LOCK = z.object({ id: z.string(), name: z.string(), properties: z.object({ level: z.string() }) });

export function isAksNode({ metadata: { labels = {} } }: Node): boolean {
  return 'kubernetes.azure.com/cluster' in labels || 'kubernetes.azure.com/agentpool' in labels;
}

export class Lockdown {
  readonly #arm: ResourceManager;
  /** Failures are kept too, or a plan would meet one again for every node. */
  readonly #clusters = new SharedReads<PromiseSettledResult<ManagedCluster[]>>();
  readonly #locks = new SharedReads<PromiseSettledResult<z.infer<typeof LOCK>[]>>();

  constructor(arm: ResourceManager) {
    this.#arm = arm;
  }

  /** Throws only if what can be read shows no refusal. */
  async refusal(node: Node, signal: AbortSignal): Promise<Obstacle | undefined> {
    const asked = [this.#byAks(node, signal), this.#byLock(node, signal)];
    for (const answer of await Promise.allSettled(asked)) if ('value' in answer && answer.value) return answer.value;
    await Promise.all(asked);
    return undefined;
  }

  /** A lock on the nodes' group does not reach inside a machine, but AKS Automatic admits no privileged pod either. */
  async podRefusal(node: Node, signal: AbortSignal): Promise<Obstacle | undefined> {
    return automatic(node, await this.#ownerOf(node, signal));
  }

  async #byAks(node: Node, signal: AbortSignal): Promise<Obstacle | undefined> {
    const cluster = await this.#ownerOf(node, signal);
    const isLocked = cluster?.nodeResourceGroupProfile?.restrictionLevel?.toLowerCase() === 'readonly';
    const cause = `is in ${cluster?.nodeResourceGroup}, which AKS has locked down, so Azure would deny the restart.`;
    const remedy =
      "Use the pod provider for Linux nodes, or set the cluster's --nrg-lockdown-restriction-level to Unrestricted.";
    return automatic(node, cluster) ?? (isLocked ? obstacleOn(node, 'locked-down', cause, remedy) : undefined);
  }

  async #byLock(node: Node, signal: AbortSignal): Promise<Obstacle | undefined> {
    const machine = machineOf(node, this.#arm.chosen);
    const locks = await remember(this.#locks, groupPath(machine), signal, (shared) =>
      this.#arm.getAll(
        `read the locks of ${machine.group}`,
        shared,
        `${groupPath(machine)}${LOCKS}?api-version=2020-05-01`,
        LOCK,
      ),
    );
    const lock = locks.find(({ id, properties }) => properties.level === 'ReadOnly' && covers(id, machine));
    const cause = `is under the read-only lock ${plainText(lock?.name ?? '')}, so Azure would deny the restart.`;
    return (
      lock && obstacleOn(node, 'locked-down', cause, 'Lift the lock for the maintenance, or use the pod provider.')
    );
  }

  async #ownerOf(node: Node, signal: AbortSignal): Promise<ManagedCluster | undefined> {
    if (!isAksNode(node)) return undefined;
    const { subscription, group } = machineOf(node, this.#arm.chosen);
    const clusters = await remember(this.#clusters, subscription, signal, (shared) =>
      this.#arm.service('aks', subscription).list('list the AKS clusters', shared, (sdk) => sdk.managedClusters.list()),
    );
    const owner = clusters.find(({ nodeResourceGroup }) => nodeResourceGroup?.toLowerCase() === group.toLowerCase());
    if (owner) return owner;
    throw new Error(`The worker may not read the AKS cluster that owns ${group}. Grant it the role in docs/azure.md.`);
  }
}

function automatic(node: Node, cluster: ManagedCluster | undefined): Obstacle | undefined {
  if (cluster?.sku?.name?.toLowerCase() !== 'automatic') return undefined;
  const cause = 'belongs to an AKS Automatic cluster, which denies both a restart and a privileged pod.';
  return obstacleOn(
    node,
    'aks-automatic',
    cause,
    "Leave its patching to AKS, within the cluster's planned maintenance.",
  );
}

function covers(lockId: string, machine: MachineId): boolean {
  return `${machinePath(machine)}/`.startsWith(`${lockId.toLowerCase().split(LOCKS)[0]}/`);
}

async function remember<T>(
  reads: SharedReads<PromiseSettledResult<T>>,
  key: string,
  signal: AbortSignal,
  load: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const result = await reads.read(
    key,
    { maxAge: MINUTE, signal },
    async (it) => (await Promise.allSettled([load(it)]))[0],
  );
  return result.status === 'fulfilled' ? result.value : Promise.reject(result.reason);
}
