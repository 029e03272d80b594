// The memory figures of Windows kubelets, made from the pods that are really on each node.
import { type Millis, timestamp } from '../../core/duration.js';
import { COMMIT_CONTAINER } from '../../core/memory/summary.js';
import type { Pod } from '../../core/objects/kinds.js';
import { parseQuantity } from '../../core/objects/quantity.js';
import type { SandboxCluster } from '../cluster.js';
import type { Machine, MachineSpec } from '../machine.js';

const MEMORY = '16Gi';
const SYSTEM_USE = '2Gi';
const POD_USE = '100Mi';
const PAGE_FILE = '4Gi';

/** Its settings are Kubernetes quantities, and may be changed at any time. */
export class SimulatedMemory {
  /** What each pod uses, by its `app` label. Default 100Mi. */
  readonly apps: Record<string, string> = {};
  /** What Windows itself uses, by node. Default 2Gi. */
  readonly system: Record<string, string> = {};
  /** How old the figures are, by node. */
  readonly age: Record<string, Millis> = {};
  readonly #cluster: SandboxCluster;

  constructor(cluster: SandboxCluster) {
    this.#cluster = cluster;
  }

  /** Adds a Windows machine whose kubelet reports these figures. */
  async add(spec: MachineSpec): Promise<Machine> {
    const machine = await this.#cluster.machines.add({ os: 'windows', memory: MEMORY, ...spec });
    machine.summary = () => this.#summaryOf(machine);
    return machine;
  }

  async #summaryOf({ name, spec }: Machine): Promise<object> {
    const fieldSelector = `spec.nodeName=${name},status.phase=Running`;
    const running = await this.#cluster.api.list<Pod>('/api/v1/pods', { fieldSelector });
    const time = timestamp(Date.now() - (this.age[name] ?? 0));
    const pods = running.map(({ metadata: { name, namespace, uid, labels } }) => {
      const use = bytes(this.apps[labels?.app ?? ''] ?? POD_USE);
      return { podRef: { name, namespace, uid }, memory: { time, workingSetBytes: use, usageBytes: use } };
    });
    const committed = pods.reduce((sum, pod) => sum + pod.memory.usageBytes, bytes(this.system[name] ?? SYSTEM_USE));
    const ram = bytes(spec.memory ?? MEMORY);
    const workingSetBytes = Math.min(ram, committed);
    const commit = { time, usageBytes: committed, availableBytes: Math.max(0, ram + bytes(PAGE_FILE) - committed) };
    const memory = { time, workingSetBytes, usageBytes: committed, availableBytes: ram - workingSetBytes };
    return { node: { nodeName: name, memory, systemContainers: [{ name: COMMIT_CONTAINER, memory: commit }] }, pods };
  }
}

function bytes(quantity: string): number {
  return Math.round(parseQuantity(quantity) ?? 0);
}
