// A load balancer on loopback with the habits that make draining matter: it learns late, and it never retries.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Millis, SECOND } from '../core/duration.js';

/** A machine, or anything else that answers on loopback in place of its own ports. */
export interface Backend {
  name: string;
  /** The loopback port that stands for this one. */
  port(port: number): number | undefined | Promise<number | undefined>;
}

export interface BalancerTiming {
  checkInterval: Millis;
  /** How many checks in a row must fail before a target gets no more requests. */
  failedChecks: number;
  /** How long a new target waits for its first check. */
  registrationDelay: Millis;
  drainTime: Millis;
}

export type MemberState = 'initial' | 'healthy' | 'unhealthy' | 'draining' | 'absent';

export interface Member {
  name: string;
  port: number;
  state: MemberState;
}

export interface StateChange extends Member {
  /** Milliseconds since the epoch. */
  at: number;
}

interface Registration {
  backend: Backend;
  port: number;
  state: MemberState;
  since: number;
  failures: number;
  /** Whether clients hold connections to it, which outlive its deregistration. */
  connected: boolean;
  drained?: NodeJS.Timeout;
}

const DEFAULT_TIMING: BalancerTiming = { checkInterval: 250, failedChecks: 4, registrationDelay: 250, drainTime: 2000 };
const ANSWER_TIMEOUT = 10 * SECOND;
/** Kept-alive connections end just before the drain does, so that no request is in flight at its end. */
const BUSY_PART_OF_DRAIN = 0.9;

export class Balancer {
  readonly timing: BalancerTiming;
  /** Every change of a target's state, oldest first. */
  readonly changes: StateChange[] = [];
  /** Names of targets whose health checks fail whatever they answer. */
  readonly rejected: Set<string> = new Set();
  readonly #registrations = new Map<string, Registration>();
  readonly #server: Server = createServer((incoming, outgoing) => void this.#forward(incoming, outgoing));
  readonly #checks: NodeJS.Timeout;
  #turn = 0;

  private constructor(timing: BalancerTiming) {
    this.timing = timing;
    this.#checks = setInterval(() => this.#checkAll(), timing.checkInterval).unref();
  }

  static async start(timing: Partial<BalancerTiming> = {}): Promise<Balancer> {
    const balancer = new Balancer({ ...DEFAULT_TIMING, ...timing });
    await once(balancer.#server.listen(0, '127.0.0.1'), 'listening');
    return balancer;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Targets that are registered or still draining. */
  members(): Member[] {
    return [...this.#registrations.values()].map(({ backend, port, state }) => ({ name: backend.name, port, state }));
  }

  state(name: string, port: number): MemberState {
    return this.#registrations.get(`${name}:${port}`)?.state ?? 'absent';
  }

  /** Adds a target, or calls off its drain. */
  register(backend: Backend, port: number): void {
    const known = this.#registrations.get(`${backend.name}:${port}`);
    if (known && known.state !== 'draining') return;
    clearTimeout(known?.drained);
    const registration: Registration = { backend, port, state: 'absent', since: 0, failures: 0, connected: false };
    this.#registrations.set(`${backend.name}:${port}`, registration);
    this.#move(registration, 'initial');
  }

  deregister(name: string, port: number): void {
    const registration = this.#registrations.get(`${name}:${port}`);
    if (!registration || registration.state === 'draining') return;
    this.#move(registration, 'draining');
    registration.drained = setTimeout(() => this.#drop(registration), this.timing.drainTime).unref();
  }

  /** Ends every drain now. With a long `drainTime`, a test can use it to decide when draining is over. */
  finishDrains(): void {
    for (const registration of this.#registrations.values()) {
      if (registration.state === 'draining') this.#drop(registration);
    }
  }

  async close(): Promise<void> {
    clearInterval(this.#checks);
    for (const { drained } of this.#registrations.values()) clearTimeout(drained);
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.#server.closeAllConnections();
    await closed;
  }

  #drop(registration: Registration): void {
    clearTimeout(registration.drained);
    this.#registrations.delete(`${registration.backend.name}:${registration.port}`);
    this.#move(registration, 'absent');
  }

  #move(registration: Registration, state: MemberState): void {
    if (registration.state === state) return;
    registration.state = state;
    registration.since = Date.now();
    this.changes.push({ at: registration.since, name: registration.backend.name, port: registration.port, state });
  }

  #checkAll(): void {
    for (const registration of this.#registrations.values()) {
      const tooNew = registration.state === 'initial' && age(registration) < this.timing.registrationDelay;
      if (!tooNew) void this.#check(registration);
    }
  }

  async #check(registration: Registration): Promise<void> {
    const answer = await send(registration, 'GET', '/');
    answer?.resume();
    const passed = answer?.statusCode === 200 && !this.rejected.has(registration.backend.name);
    registration.failures = passed ? 0 : registration.failures + 1;
    const dead = registration.failures >= this.timing.failedChecks;
    if (dead) registration.connected = false;
    if (registration.state === 'draining' || registration.state === 'absent') return;
    if (passed) registration.connected = true;
    if (passed || dead) this.#move(registration, passed ? 'healthy' : 'unhealthy');
  }

  #takesRequests(registration: Registration): boolean {
    if (registration.state !== 'draining') return registration.state === 'healthy';
    return registration.connected && age(registration) < this.timing.drainTime * BUSY_PART_OF_DRAIN;
  }

  async #forward(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const candidates = [...this.#registrations.values()].filter((registration) => this.#takesRequests(registration));
    const chosen = candidates[this.#turn++ % candidates.length];
    if (!chosen) return void outgoing.writeHead(503).end('no healthy target');
    const answer = await send(chosen, incoming.method, incoming.url);
    if (!answer) return void outgoing.writeHead(502).end(`${chosen.backend.name} did not answer`);
    answer.on('error', () => outgoing.destroy());
    answer.pipe(outgoing.writeHead(answer.statusCode ?? 502));
  }
}

function age(registration: Registration): Millis {
  return Date.now() - registration.since;
}

async function send(to: Registration, method?: string, path?: string): Promise<IncomingMessage | undefined> {
  const port = await to.backend.port(to.port);
  if (port === undefined) return undefined;
  return new Promise((resolve) => {
    const outgoing = request({ host: '127.0.0.1', port, method, path, agent: false, timeout: ANSWER_TIMEOUT }, resolve);
    outgoing.on('timeout', () => outgoing.destroy());
    outgoing.on('error', () => resolve(undefined));
    outgoing.end();
  });
}
