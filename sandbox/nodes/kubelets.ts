import type { Pod } from '../../core/objects/kinds.js';
import { isDeleting } from '../../core/objects/nodes.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { Mirror } from '../../kubernetes/api/mirror.js';
import type { Timings } from '../timings.js';
import type { Endpoint } from './node-ports.js';
import type { SimulatedMachine } from './simulated-machine.js';
import { type Kubelet, type KubeletPod, SimulatedPod } from './simulated-pod.js';
import { Volumes } from './volumes.js';

export type PodListener = (pod: Pod, machine: SimulatedMachine) => void;

const RETRY_INTERVAL = 200;

/** The kubelets of all machines, on one watch: any change to a pod or a machine advances every pod. */
export class Kubelets implements Kubelet {
  readonly api: KubeApi;
  readonly timings: Timings;
  readonly #machines: ReadonlyMap<string, SimulatedMachine>;
  readonly #listeners: ReadonlySet<PodListener>;
  readonly #mirror: Mirror<KubeletPod>;
  readonly #volumes: Volumes;
  readonly #pods = new Map<string, SimulatedPod>();
  #alarm?: { time: number; timer: NodeJS.Timeout };
  #addresses = 0;
  #closed = false;

  constructor(
    api: KubeApi,
    timings: Timings,
    machines: ReadonlyMap<string, SimulatedMachine>,
    listeners: ReadonlySet<PodListener>,
  ) {
    this.api = api;
    this.timings = timings;
    this.#machines = machines;
    this.#listeners = listeners;
    this.#volumes = new Volumes(api, timings, (time) => this.wakeAt(time));
    this.#mirror = new Mirror(api, '/api/v1/pods', { query: { fieldSelector: 'spec.nodeName!=' } });
    this.#mirror.subscribe(() => this.wakeAt(Date.now()));
  }

  wakeAt(time: number): void {
    if (this.#closed || (this.#alarm && this.#alarm.time <= time)) return;
    clearTimeout(this.#alarm?.timer);
    const ring = () => {
      this.#alarm = undefined;
      this.#mirror.items().then(
        (pods) => this.#advance(pods),
        () => this.wakeAt(Date.now() + RETRY_INTERVAL),
      );
    };
    this.#alarm = { time, timer: setTimeout(ring, Math.max(0, time - Date.now())) };
  }

  volumesAttached(pod: Pod): boolean {
    return this.#volumes.attached(pod);
  }

  started(pod: Pod, machine: SimulatedMachine): void {
    for (const listener of this.#listeners) queueMicrotask(() => listener(pod, machine));
  }

  /** As kube-proxy chooses: terminating pods get requests only when there are no others. */
  endpoints(service: string, node?: string): Endpoint[] {
    const serving = [...this.#pods.values()].filter(({ object: { metadata }, machine, isServing }) => {
      return (
        isServing && `${metadata.namespace}/${metadata.labels?.app}` === service && (!node || machine.name === node)
      );
    });
    const staying = serving.filter((pod) => !isDeleting(pod.object));
    return (staying.length > 0 ? staying : serving).map((pod) => ({
      pod: pod.object.metadata.name,
      node: pod.machine.name,
      isServing: () => pod.isServing,
    }));
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#alarm?.timer);
    this.#mirror.close();
  }

  #advance(objects: KubeletPod[]): void {
    if (this.#closed) return;
    const present = new Set(objects.flatMap((object) => this.#adopt(object) ?? []));
    for (const [uid, pod] of this.#pods) {
      if (present.has(pod)) continue;
      pod.kill();
      this.#pods.delete(uid);
    }
    this.#volumes.advance([...present].map((pod) => pod.object));
    for (const pod of present) pod.advance();
  }

  #adopt(object: KubeletPod): SimulatedPod | undefined {
    const machine = this.#machines.get(object.spec.nodeName ?? '');
    if (!machine) return undefined;
    const known = this.#pods.get(object.metadata.uid);
    const pod = known?.machine === machine ? known : new SimulatedPod(object, machine, this.#nextAddress(), this);
    pod.object = object;
    this.#pods.set(object.metadata.uid, pod);
    return pod;
  }

  #nextAddress(): string {
    const number = ++this.#addresses;
    return `10.${244 + (number >> 16)}.${(number >> 8) & 255}.${number & 255}`;
  }
}
