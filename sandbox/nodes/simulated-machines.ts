import { MINUTE, timestamp } from '../../core/duration.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import type { Machine, MachineSpec, Machines } from '../machine.js';
import type { Timings } from '../timings.js';
import { waitFor } from '../wait.js';
import { Kubelets, type PodListener } from './kubelets.js';
import { nodeObject } from './node-object.js';
import { SimulatedMachine } from './simulated-machine.js';

const NODES = '/api/v1/nodes';
const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';
const NOT_READY_TAINT = 'node.kubernetes.io/not-ready';

export class SimulatedMachines implements Machines {
  readonly #api: KubeApi;
  readonly #timings: Timings;
  readonly #machines = new Map<string, SimulatedMachine>();
  readonly #listeners = new Set<PodListener>();
  /** Started with the first machine, so that a cluster of plain objects pays for no watch. */
  #running?: { kubelets: Kubelets; heartbeat: NodeJS.Timeout };
  #added = 0;

  constructor(api: KubeApi, timings: Timings) {
    this.#api = api;
    this.#timings = timings;
  }

  async add(spec: MachineSpec): Promise<Machine> {
    if (this.#machines.has(spec.name)) throw new Error(`The sandbox already has a machine named ${spec.name}.`);
    const kubelets = this.#kubelets();
    const changed = () => kubelets.wakeAt(Date.now());
    // A loopback address, so that nothing which dials a node can leave this host.
    const address = `127.1.${++this.#added >> 8}.${this.#added & 255}`;
    const route = kubelets.endpoints.bind(kubelets);
    const machine = new SimulatedMachine(spec, address, { api: this.#api, timings: this.#timings, route, changed });
    this.#machines.set(spec.name, machine);
    try {
      await this.#register(machine);
    } catch (error) {
      if (this.find(spec.name) === machine) this.#machines.delete(spec.name);
      throw error;
    }
    changed();
    return machine;
  }

  async remove(name: string): Promise<void> {
    const machine = this.#machines.get(name);
    this.#machines.delete(name);
    await machine?.retire();
    await this.#api.delete(`${NODES}/${name}`);
    await this.#api.delete(`${LEASES}/${name}`);
    // The pod garbage collector would do this, but only after a minute.
    for (const { metadata } of await this.#api.list<Pod>('/api/v1/pods', { fieldSelector: `spec.nodeName=${name}` })) {
      await this.#api.delete(`/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`, {
        gracePeriodSeconds: 0,
      });
    }
  }

  get(name: string): Machine {
    const machine = this.find(name);
    if (!machine) throw new Error(`The sandbox has no machine named ${name}.`);
    return machine;
  }

  find(name: string): Machine | undefined {
    return this.#machines.get(name);
  }

  list(): Machine[] {
    return [...this.#machines.values()];
  }

  onPodStarted(listener: PodListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Forgets every machine and listener, and leaves the API server's objects to the caller. */
  async clear(): Promise<void> {
    const machines = [...this.#machines.values()];
    this.#running?.kubelets.close();
    clearInterval(this.#running?.heartbeat);
    this.#running = undefined;
    this.#machines.clear();
    this.#listeners.clear();
    this.#added = 0;
    await Promise.all(machines.map((machine) => machine.retire()));
  }

  #kubelets(): Kubelets {
    this.#running ??= {
      kubelets: new Kubelets(this.#api, this.#timings, this.#machines, this.#listeners),
      heartbeat: setInterval(() => void this.#renewLeases(), MINUTE),
    };
    return this.#running.kubelets;
  }

  async #register(machine: SimulatedMachine): Promise<void> {
    const { name } = machine;
    await this.#api.create(NODES, nodeObject(machine, machine.address));
    await this.#api.delete(`${LEASES}/${name}`);
    await this.#api.create(LEASES, { metadata: { name }, spec: leaseSpec(name) });
    await waitFor(
      `node ${name} to become schedulable`,
      () => this.#api.get<Node>(`${NODES}/${name}`),
      (node) => !node.spec.taints?.some(({ key }) => key === NOT_READY_TAINT),
    );
  }

  async #renewLeases(): Promise<void> {
    for (const { name, up } of this.#machines.values()) {
      // A missed renewal does no harm: the grace period spans ten.
      if (up) await this.#api.patch(`${LEASES}/${name}`, { spec: leaseSpec(name) }).catch(() => {});
    }
  }
}

function leaseSpec(holderIdentity: string): object {
  return { holderIdentity, leaseDurationSeconds: 600, renewTime: timestamp().replace('Z', '000Z') };
}
