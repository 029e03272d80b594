import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Millis, timestamp } from '../../core/duration.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import type { Machine, MachineBehaviour, MachineSpec, Pressure, TrafficPolicy } from '../machine.js';
import type { Timings } from '../timings.js';
import { nodeStatus, type Readiness } from './node-object.js';
import { NodePorts, type Router } from './node-ports.js';

export interface Surroundings {
  api: KubeApi;
  timings: Timings;
  route: Router;
  /** The machine has gone down or come up, or its Node's readiness has changed. */
  changed(): void;
}

const RETRY_INTERVAL = 200;

export class SimulatedMachine implements Machine {
  readonly name: string;
  readonly spec: MachineSpec;
  readonly providerId: string;
  readonly address: string;
  readonly behaviour: MachineBehaviour;
  readonly reboots: number[] = [];
  summary: Machine['summary'] = () => ({ node: { nodeName: this.name } });
  bootedAt = Date.now();
  up = true;
  boots = 1;
  bootId: string;
  readiness: Readiness = 'True';
  readonly pressures = new Set<Pressure>();

  readonly #around: Surroundings;
  readonly #ports: NodePorts;
  readonly #timers = new Set<NodeJS.Timeout>();
  #reports = Promise.resolve();
  #retired = false;

  constructor(spec: MachineSpec, address: string, around: Surroundings) {
    this.name = spec.name;
    this.behaviour = { ...spec.behaviour };
    this.spec = { ...spec, behaviour: this.behaviour };
    this.providerId = spec.providerId ?? `sandbox://${spec.name}`;
    this.address = address;
    this.bootId = this.#newBootId();
    this.#around = around;
    this.#ports = new NodePorts(this, around.route);
  }

  reboot(): void {
    this.reboots.push(Date.now());
    if (!this.up) return;
    this.#after(this.behaviour.rebootDelay, () => {
      this.powerOff();
      if (!this.behaviour.neverReturns) this.powerOn();
    });
  }

  putUnder(pressure: Pressure): Promise<void> {
    this.pressures.add(pressure);
    return this.#reportPressure(pressure, 'True');
  }

  powerOff(): void {
    this.#cancelTimers();
    this.up = false;
    this.#ports.dropConnections();
    this.#around.changed();
    if (this.readiness !== 'Unknown') this.#after(this.behaviour.readyLingers, () => this.#report('Unknown'));
  }

  powerOn(): void {
    if (!this.up) this.#after(this.behaviour.bootTime ?? this.#around.timings.boot, () => this.#boot());
  }

  port(service: string, policy: TrafficPolicy = 'Cluster'): Promise<number> {
    return this.#ports.open(service, policy);
  }

  /** Turns the machine off for good, without a word to the API server. */
  async retire(): Promise<void> {
    this.#retired = true;
    this.powerOff();
    this.#ports.close();
    await this.#reports;
  }

  #boot(): void {
    this.#cancelTimers();
    this.up = true;
    this.boots++;
    this.bootedAt = Date.now();
    this.bootId = this.#newBootId();
    this.spec.kernel = this.behaviour.nextKernel ?? this.spec.kernel;
    this.#report('False');
    for (const pressure of this.pressures) void this.#reportPressure(pressure, 'False');
    this.pressures.clear();
    if (!this.behaviour.returnsNotReady) this.#after(this.behaviour.readyDelay, () => this.#report('True'));
  }

  #newBootId(): string {
    if (this.spec.emptyBootId) return '';
    return this.spec.os === 'windows' ? `${this.boots}` : randomUUID();
  }

  #report(readiness: Readiness): void {
    this.readiness = readiness;
    const status = nodeStatus(this, readiness);
    this.#reports = this.#reports.then(() => this.#send({ status }));
    this.#around.changed();
  }

  #reportPressure(type: Pressure, status: 'True' | 'False'): Promise<void> {
    const conditions = [{ type, status, lastTransitionTime: timestamp() }];
    this.#reports = this.#reports.then(() => this.#send({ status: { conditions } }));
    return this.#reports;
  }

  async #send(patch: object): Promise<void> {
    while (!this.#retired) {
      try {
        await this.#around.api.patch(`/api/v1/nodes/${this.name}/status`, patch, 'strategic-merge');
        return;
      } catch (error) {
        if (hasCode(error, 404)) return;
        await sleep(RETRY_INTERVAL);
      }
    }
  }

  #after(delay: Millis | undefined, action: () => void): void {
    if (this.#retired) return;
    if (delay) this.#timers.add(setTimeout(action, delay));
    else action();
  }

  #cancelTimers(): void {
    for (const timer of this.#timers) clearTimeout(timer);
    this.#timers.clear();
  }
}
