import { type Millis, parseDuration, SECOND } from '../../core/duration.js';
import type { Pod } from '../../core/objects/kinds.js';
import { isDeleting, isReady } from '../../core/objects/nodes.js';
import { isFinished } from '../../core/objects/pods.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import type { Timings } from '../timings.js';
import { type PodState, podStatus, shows } from './pod-status.js';
import type { SimulatedMachine } from './simulated-machine.js';

/** Annotations that steer a pod. They may be changed while it runs. */
export const POD_BEHAVIOUR = {
  /** `true`, or `after-reboot`. */
  crashLoop: 'sandbox.slipway/crash-loop',
  /** `true`: it runs, but fails its readiness probe. */
  unready: 'sandbox.slipway/unready',
  /** `Succeeded` or `Failed`, as soon as it has started. */
  finish: 'sandbox.slipway/finish',
  /** A duration, such as `2s`, in place of the cluster's timing. */
  startDelay: 'sandbox.slipway/start-delay',
  stopDelay: 'sandbox.slipway/stop-delay',
} as const;

export type KubeletPod = Pod & { metadata: { deletionGracePeriodSeconds?: number }; spec: { restartPolicy?: string } };

export interface Kubelet {
  api: KubeApi;
  timings: Timings;
  /** Asks for another `advance` at this time, at the latest. */
  wakeAt(time: number): void;
  volumesAttached(pod: Pod): boolean;
  started(pod: Pod, machine: SimulatedMachine): void;
}

const RETRY_INTERVAL = 200;
/** That of `system-cluster-critical`. */
const CRITICAL_PRIORITY = 2e9;

/** The containers of one pod. `advance` compares them with the API server's view, so it can be called at any time. */
export class SimulatedPod {
  readonly machine: SimulatedMachine;
  object: KubeletPod;
  readonly #kubelet: Kubelet;
  readonly #address: string;
  #state?: PodState;
  /** When the start began, and in which of the machine's boots. */
  #start?: { at: number; boot: number; delay: Millis };
  #stop?: { at: number; delay: Millis };
  #ranInBoot?: number;
  #restarts = 0;
  #lastWrite?: string;
  #writing = false;

  constructor(object: KubeletPod, machine: SimulatedMachine, address: string, kubelet: Kubelet) {
    this.object = object;
    this.machine = machine;
    this.#address = object.spec.hostNetwork ? machine.address : address;
    this.#kubelet = kubelet;
  }

  get isServing(): boolean {
    return this.#state === 'ready' && this.machine.up && this.#ranInBoot === this.machine.boots;
  }

  advance(): void {
    if (!this.machine.up) this.#whileDown();
    else if (isDeleting(this.object)) this.#terminate();
    else if (isFinished(this.object)) this.#state = undefined;
    else if (this.#isUnwelcome()) this.#refuse();
    else if (this.#isOverlooked()) return;
    else if (this.machine.readiness === 'True' && this.#hasStarted()) this.#run();
    else if (this.#state) this.#report('unready');
  }

  /** The pod has been deleted without waiting for its kubelet. */
  kill(): void {
    this.#state = undefined;
  }

  #whileDown(): void {
    if (this.machine.readiness === 'Unknown' && isReady(this.object)) this.#report('unready');
  }

  #isUnwelcome(): boolean {
    const isCritical = (this.object.spec.priority ?? 0) >= CRITICAL_PRIORITY;
    return this.#start === undefined && this.machine.pressures.size > 0 && !isCritical;
  }

  #refuse(): void {
    const message = `Pod was rejected: The node had condition: [${[...this.machine.pressures].join(' ')}]. `;
    const patch = {
      metadata: { uid: this.object.metadata.uid },
      status: { phase: 'Failed', reason: 'Evicted', message },
    };
    this.#write('refuse', (path) => this.#kubelet.api.patch(`${path}/status`, patch, 'strategic-merge'));
  }

  #isOverlooked(): boolean {
    const { boots, bootedAt, behaviour } = this.machine;
    const end = bootedAt + (behaviour.podStatusLingers ?? 0);
    if ((this.#ranInBoot ?? boots) === boots || Date.now() >= end) return false;
    this.#kubelet.wakeAt(end);
    return true;
  }

  #hasStarted(): boolean {
    const boot = this.machine.boots;
    if (this.#ranInBoot === boot) return true;
    if (this.#start?.boot !== boot) this.#start = { at: Date.now(), boot, delay: this.#kubelet.timings.podStart };
    return this.#isOver(this.#start, POD_BEHAVIOUR.startDelay) && this.#kubelet.volumesAttached(this.object);
  }

  #run(): void {
    const first = this.#ranInBoot === undefined;
    if (!first && this.#ranInBoot !== this.machine.boots) this.#restarts++;
    this.#ranInBoot = this.machine.boots;
    this.#report(this.#runningState());
    if (first) this.#kubelet.started(this.object, this.machine);
  }

  #runningState(): PodState {
    const annotations = this.object.metadata.annotations ?? {};
    const finish = annotations[POD_BEHAVIOUR.finish];
    const crashLoop = annotations[POD_BEHAVIOUR.crashLoop];
    if (this.#restarts > 0 && this.object.spec.restartPolicy === 'Never') return 'Failed';
    if (finish) return finish === 'Failed' ? 'Failed' : 'Succeeded';
    if (crashLoop === 'true' || (crashLoop === 'after-reboot' && this.#restarts > 0)) return 'crashing';
    return annotations[POD_BEHAVIOUR.unready] === 'true' ? 'unready' : 'ready';
  }

  #terminate(): void {
    const { uid, finalizers, deletionGracePeriodSeconds: grace = 0 } = this.object.metadata;
    this.#stop ??= { at: Date.now(), delay: this.#kubelet.timings.podStop };
    if (!isFinished(this.object) && !this.#isOver(this.#stop, POD_BEHAVIOUR.stopDelay, grace * SECOND)) return;
    this.#state = undefined;
    // A real kubelet gives every stopped pod a final phase. Only one that a finalizer keeps is ever seen in it.
    if (finalizers?.length && !isFinished(this.object)) this.#report('Succeeded');
    else if (grace > 0) {
      const options = { gracePeriodSeconds: 0, preconditions: { uid } };
      this.#write('delete', (path) => this.#kubelet.api.delete(path, options));
    }
  }

  #isOver(wait: { at: number; delay: Millis }, annotation: string, most = Infinity): boolean {
    const delay = parseDuration(this.object.metadata.annotations?.[annotation] ?? '') ?? wait.delay;
    const end = wait.at + Math.min(delay, most);
    if (Date.now() >= end) return true;
    this.#kubelet.wakeAt(end);
    return false;
  }

  #report(state: PodState): void {
    this.#state = state;
    const restarts = this.#restarts + (state === 'crashing' ? 5 : 0);
    const report = { state, restarts, podIP: this.#address, hostIP: this.machine.address };
    if (shows(this.object, report)) return;
    const patch = { metadata: { uid: this.object.metadata.uid }, status: podStatus(this.object, report) };
    this.#write(`${state} ${restarts}`, (path) => this.#kubelet.api.patch(`${path}/status`, patch, 'strategic-merge'));
  }

  /** One write at a time, and none again while the watch has yet to show its effect. */
  #write(intent: string, send: (path: string) => Promise<unknown>): void {
    const { namespace, name, resourceVersion } = this.object.metadata;
    const write = `${intent} over ${resourceVersion}`;
    if (this.#writing || this.#lastWrite === write) return;
    this.#writing = true;
    this.#lastWrite = write;
    const finish = (wait: Millis) => {
      this.#writing = false;
      this.#kubelet.wakeAt(Date.now() + wait);
    };
    send(`/api/v1/namespaces/${namespace}/pods/${name}`).then(
      () => finish(0),
      () => {
        this.#lastWrite = undefined;
        finish(RETRY_INTERVAL);
      },
    );
  }
}
