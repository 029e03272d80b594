// The AWS provider against the simulated endpoint, over machines that belong to no cluster.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished } from 'vitest';
import type { AwsSettings } from '../../core/fleet/model.js';
import type { Labels, Node } from '../../core/objects/kinds.js';
import type { Notes } from '../../kubernetes/ledger-store.js';
import type { Tuning } from '../../providers/aws/api/api.js';
import { awsProvider } from '../../providers/aws/index.js';
import type { Call, Provider } from '../../providers/provider.js';
import { type AwsOptions, type Instance, type Pool, startAws } from '../../sandbox/aws/index.js';
import type { MachineSpec, Machines } from '../../sandbox/machine.js';

/** The AWS provider has every optional part. */
export type WholeProvider = Required<Pick<Provider, 'diagnose'>> & {
  [Part in 'machines' | 'balancers' | 'supply']: Required<NonNullable<Provider[Part]>>;
};

export const SERVICE = 'default/web';
export const QUICK: Partial<Tuning> = { backoff: 5, readsPerSecond: 2000 };

export function polling<T>(read: () => T | Promise<T>) {
  return expect.poll(read, { timeout: 20_000, interval: 20 });
}

export function nodeWith(providerID: string | undefined, name = 'node', labels: Labels = {}): Node {
  return {
    metadata: { name, uid: name, resourceVersion: '1', creationTimestamp: '2027-01-01T00:00:00Z', labels },
    spec: { providerID },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

export function nodeOf({ name, machine }: Instance, labels?: Labels): Node {
  return nodeWith(machine.providerId, name, labels);
}

/** Compare-and-swap over JSON, with a gap between the read and the write in which others can get ahead. */
export function memoryNotes(): Notes & { stored: Map<string, string> } {
  const stored = new Map<string, string>();
  const parse = (json: string | undefined) => json && JSON.parse(json);
  return {
    stored,
    read: async (key) => parse(stored.get(key)),
    async update(key, change) {
      for (;;) {
        const before = stored.get(key);
        const after = change(parse(before));
        await nextTurn();
        if (stored.get(key) !== before) continue;
        if (after === undefined) stored.delete(key);
        else stored.set(key, JSON.stringify(after));
        return after;
      }
    },
  };
}

async function looseMachines(): Promise<Machines> {
  const up = new Set<string>();
  const server = createServer((_, response) => response.end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const add = async (spec: MachineSpec) => {
    const reboots: number[] = [];
    up.add(spec.name);
    return {
      name: spec.name,
      providerId: spec.providerId,
      spec,
      reboots,
      get up() {
        return up.has(spec.name);
      },
      reboot: () => void reboots.push(Date.now()),
      powerOff: () => void up.delete(spec.name),
      powerOn: () => void up.add(spec.name),
      port: async () => (up.has(spec.name) ? (server.address() as AddressInfo).port : undefined),
    };
  };
  return { add, remove: async (name: string) => void up.delete(name) } as Machines;
}

export async function allHealthy(...pools: Pool[]): Promise<void> {
  await polling(() => pools.flatMap((pool) => pool.members()).filter(({ state }) => state !== 'healthy')).toEqual([]);
}

/** Three instances, in no balancer yet. Drains are long, so that each test decides when they end. */
export async function awsAccount(options: AwsOptions = {}) {
  const aws = await startAws({ timing: { checkInterval: 30, registrationDelay: 0, drainTime: 60_000 }, ...options });
  onTestFinished(() => aws.close());
  const machines = await looseMachines();
  const [a, b, c] = await Promise.all([
    aws.launch(machines, 'a'),
    aws.launch(machines, 'b'),
    aws.launch(machines, 'c'),
  ]);
  const notes = memoryNotes();
  const call: Call = { signal: new AbortController().signal, notes };
  /** Each one stands for a worker process, and shares nothing but the notes. */
  const newProvider = (settings: Partial<AwsSettings> = {}, tuning?: Partial<Tuning>) =>
    awsProvider({ type: 'aws', ...settings }, aws.env, { ...QUICK, ...tuning }) as WholeProvider;
  return { aws, machines, a, b, c, notes, call, newProvider, provider: newProvider() };
}
