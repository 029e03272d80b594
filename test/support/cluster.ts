import { afterAll, beforeAll, beforeEach } from 'vitest';
import { type SandboxCluster, startCluster } from '../../sandbox/cluster.js';
import { late } from './late.js';

export interface Sharing {
  /** With false, the file's tests build on one another, and only the file starts clean. */
  resetEach?: boolean;
}

/** This worker's cluster, kept from file to file. It ends with the worker's process. */
let shared: Promise<SandboxCluster> | undefined;

/** An empty cluster for each test of this file. */
export function useCluster(sharing: Sharing = {}): SandboxCluster {
  return use(() => {
    shared ??= startCluster({ name: 'sandbox' });
    return shared;
  }, sharing);
}

/** The same for a fleet. The first is the worker's own; the others live as long as the file. */
export function useClusters(count: number, sharing: Sharing = {}): SandboxCluster[] {
  const own = new Map<string, Promise<SandboxCluster>>();
  const names = Array.from({ length: count - 1 }, (_, index) => `sandbox-${index + 2}`);
  beforeAll(() => {
    for (const name of names) own.set(name, startCluster({ name }));
  });
  afterAll(() => Promise.all([...own.values()].map(async (cluster) => (await cluster).stop())));
  return [useCluster(sharing), ...names.map((name) => use(() => own.get(name), sharing))];
}

function use(start: () => Promise<SandboxCluster> | undefined, { resetEach = true }: Sharing): SandboxCluster {
  let cluster: SandboxCluster | undefined;
  beforeAll(async () => {
    cluster = await start();
    await cluster?.reset();
  });
  if (resetEach) beforeEach(() => cluster?.reset());
  return late('The cluster', () => cluster);
}
