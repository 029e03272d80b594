// Simulated machines, as tests and simulated clouds see them.
import type { Millis } from '../core/duration.js';
import type { Labels, Pod, Taint } from '../core/objects/kinds.js';

/** How a machine takes a reboot. It may be changed at any time. */
export interface MachineBehaviour {
  /** From the request until the machine goes down. It serves traffic meanwhile. Default 0. */
  rebootDelay?: Millis;
  /** How long the machine is down. Default: the cluster's `timings.boot`. */
  bootTime?: Millis;
  /** How long its Node still says Ready once it is down. Longer than the boot, and it is never Unknown. Default 0. */
  readyLingers?: Millis;
  /** A kubelet's first report after a boot has the new boot ID, and NotReady. Ready follows this much later. Default 0. */
  readyDelay?: Millis;
  /** How long after a boot its kubelet says nothing of the pods that ran before, so that they may still read Ready. Default 0. */
  podStatusLingers?: Millis;
  /** A reboot leaves the machine down, until `powerOn`. */
  neverReturns?: boolean;
  /** The machine boots with a new boot ID, but its Node stays NotReady. */
  returnsNotReady?: boolean;
  /** The kernel version after the next boot. */
  nextKernel?: string;
}

export interface MachineSpec {
  name: string;
  /** Default `sandbox://NAME`. */
  providerId?: string;
  zone?: string;
  labels?: Labels;
  annotations?: Labels;
  taints?: Taint[];
  /** Kubernetes quantities. The defaults are 4 CPUs, 16Gi and 110 pods. */
  cpu?: string;
  memory?: string;
  pods?: number;
  /** On Windows, the boot ID is a decimal counter. */
  os?: 'linux' | 'windows';
  /** The Node reports no boot ID, as older Windows kubelets do. */
  emptyBootId?: boolean;
  kernel?: string;
  osImage?: string;
  kubeletVersion?: string;
  behaviour?: MachineBehaviour;
}

/** As a Service's `externalTrafficPolicy`: any ready pod in the cluster, or only those on this node. */
export type TrafficPolicy = 'Cluster' | 'Local';

export type Pressure = 'DiskPressure' | 'PIDPressure';

export interface Summary {
  node?: object;
  pods?: object[];
}

export interface Machine {
  readonly name: string;
  readonly spec: MachineSpec;
  readonly providerId: string;
  readonly bootId: string;
  readonly up: boolean;
  /** When each reboot was requested, in epoch milliseconds, whether or not it had an effect. */
  readonly reboots: readonly number[];
  readonly behaviour: MachineBehaviour;
  /** In epoch milliseconds. Set it to age the machine. */
  bootedAt: number;
  /** Makes the figures of the kubelet's `stats/summary`. While it is unset or the machine is down, that path answers 503. */
  summary?: () => Summary | Promise<Summary>;
  /** Accepts the request and returns at once, as a cloud does. */
  reboot(): void;
  /** Until the next boot, the Node has this condition, and its kubelet refuses every new pod that is not critical. */
  putUnder(pressure: Pressure): Promise<void>;
  powerOff(): void;
  /** Boots a machine that is down. */
  powerOn(): void;
  /**
   * A loopback HTTP port like a NodePort, for the pods labelled `app=NAME` in `namespace/NAME`. It resets connections
   * while the machine is down. Otherwise it answers 200 from a ready pod, or 502 when there is none. `?ms=N` makes a
   * request take that long, and it fails if its pod or the machine goes meanwhile.
   */
  port(service: string, policy?: TrafficPolicy): Promise<number>;
}

export interface Machines {
  /** Registers the Node, and resolves when it is Ready and schedulable. */
  add(spec: MachineSpec): Promise<Machine>;
  /** Turns the machine off and deletes its Node. Removing what is gone is not an error. */
  remove(name: string): Promise<void>;
  /** Throws if there is no such machine. */
  get(name: string): Machine;
  find(name: string): Machine | undefined;
  list(): Machine[];
  /** Calls `listener` once for each pod, when it first runs. Returns the way to stop; a cluster's reset also does. */
  onPodStarted(listener: (pod: Pod, machine: Machine) => void): () => void;
}
