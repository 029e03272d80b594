import { truncate } from 'node:fs/promises';
import type { KubeApi } from '../kubernetes/api/client.js';
import type { Machines } from './machine.js';
import { type CommandProviderSettings, serveMachineCommands } from './machine-commands.js';
import { SimulatedMachines } from './nodes/simulated-machines.js';
import { type AuditEntry, readAudit } from './plane/audit.js';
import { ControlPlane } from './plane/control-plane.js';
import { PlaneFiles, USERS } from './plane/files.js';
import { ApiProxy, type Usage } from './proxy/api-proxy.js';
import type { Faults } from './proxy/faults.js';
import { scratchFolder } from './scratch.js';
import { QUICK_TIMINGS, type Timings } from './timings.js';

export interface ClusterOptions {
  name: string;
  /** With false, only etcd and the API server run: nothing schedules pods, makes them or computes PDBs. */
  controllers?: boolean;
  timings?: Partial<Timings>;
}

/** A real Kubernetes control plane over simulated machines. */
export interface SandboxCluster {
  readonly name: string;
  /** An administrator's own connection, which faults and `usage` leave alone. */
  readonly api: KubeApi;
  /** The path of a kubeconfig for the program under test. Its requests pass `faults`. */
  readonly kubeconfig: string;
  readonly context: string;
  /** The kubeconfig's user, as `audit` names it. */
  readonly user: string;
  /** For loading more objects than the API server takes in good time. */
  readonly etcdUrl: string;
  readonly machines: Machines;
  readonly timings: Timings;
  readonly faults: Faults;
  /** The path of a kubeconfig like the cluster's own, with another bearer token. */
  kubeconfigFor(token: string): string;
  commandProvider(): CommandProviderSettings;
  /** Everyone's writes since the last reset, from the API server's audit log. */
  audit(): Promise<AuditEntry[]>;
  /** Counted since the last reset. */
  usage(): Usage;
  /** Back to an empty cluster, with its first timings and no machines, faults or records. */
  reset(): Promise<void>;
  /** Kills the API server, and resolves when a new one is ready at the same address. */
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

type Cleanup = () => void | Promise<void>;

export async function startCluster(options: ClusterOptions): Promise<SandboxCluster> {
  const cleanups: Cleanup[] = [];
  const stop = async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  try {
    const cluster = { ...(await assemble(options, (cleanup) => cleanups.push(cleanup))), stop };
    await cluster.reset();
    return cluster;
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(
  { name, controllers = true, ...options }: ClusterOptions,
  onStop: (cleanup: Cleanup) => void,
): Promise<Omit<SandboxCluster, 'stop'>> {
  const folder = await scratchFolder();
  onStop(folder.remove);
  const files = new PlaneFiles(folder.path);
  const plane = new ControlPlane(files);
  onStop(() => plane.stop());
  await plane.start(controllers);

  const timings = { ...QUICK_TIMINGS };
  const machines = new SimulatedMachines(plane.api('kubelet'), timings);
  onStop(() => machines.clear());
  const commands = await serveMachineCommands(machines, files);
  onStop(commands.stop);
  const proxy = new ApiProxy(plane.url, plane.tls, machines);
  const server = await proxy.start();
  onStop(() => proxy.stop());

  const kubeconfigFor = (token: string) => files.kubeconfig(name, { server, ca: plane.tls.cert, token });
  return {
    name,
    api: plane.api('admin'),
    kubeconfig: kubeconfigFor(files.token('kubeconfig')),
    context: name,
    user: USERS.kubeconfig,
    etcdUrl: plane.etcdUrl,
    machines,
    timings,
    faults: proxy.faults,
    kubeconfigFor,
    commandProvider: commands.provider,
    audit: () => readAudit(files.path('audit.log')),
    usage: () => ({ ...proxy.usage }),
    restartApiServer: () => plane.restartApiServer(),
    reset: async () => {
      proxy.reset();
      await machines.clear();
      await plane.wipe();
      await truncate(files.path('audit.log'));
      Object.assign(timings, QUICK_TIMINGS, options.timings);
    },
  };
}
