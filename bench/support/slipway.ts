// Slipway as an operator runs it: a Temporal server, a `slipway worker` process and the built CLI.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { RunStatus } from '../../client/status.js';
import { SEARCH_ATTRIBUTES } from '../../core/run/names.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { scratchFolder } from '../../sandbox/scratch.js';
import { startProcess } from '../../worker/programs/process.js';
import { startTemporalServer } from '../../worker/temporal-server.js';
import { CLI, environment, type Surroundings, slipway } from './programs.js';
import type { Defer } from './scope.js';

export interface Setup {
  atOnce: number;
  drainAhead?: number;
  /** The default is the sandbox's command provider. */
  provider?: object;
  env?: Record<string, string>;
}

/** A folder with a fleet file for this one cluster. */
export async function fleetFolder(defer: Defer, cluster: SandboxCluster, setup: Setup): Promise<Surroundings> {
  const folder = await scratchFolder();
  defer(folder.remove);
  const { kubeconfig, context } = cluster;
  const clusters = { prod: { kubeconfig, context, provider: setup.provider ?? cluster.commandProvider() } };
  const policy = { maxUnavailable: setup.atOnce, loadBalancers: { drainAhead: setup.drainAhead } };
  const fleet = { version: 1, name: 'bench', clusters, policy };
  await writeFile(join(folder.path, 'slipway.yaml'), JSON.stringify(fleet));
  return { folder: folder.path, env: setup.env };
}

/** Returns the surroundings in which a command reaches this worker. */
export async function startWorker(defer: Defer, fleet: Surroundings, { tuned = true } = {}): Promise<Surroundings> {
  const temporal = await startTemporalServer({ tuned, searchAttributes: Object.values(SEARCH_ATTRIBUTES) });
  defer(temporal.stop);
  const around = { ...fleet, env: { ...fleet.env, TEMPORAL_ADDRESS: temporal.address } };
  const worker = startProcess(process.execPath, [around.cli ?? CLI, 'worker'], {
    cwd: around.folder,
    env: environment(around),
  });
  defer(() => worker.stop(0));
  await worker.ready(() => worker.log().includes('Worker started'));
  return around;
}

/** Runs `rollout` or `maintain` to its end. Any exit code but 0 throws. */
export async function carryOut(args: string[], around: Surroundings): Promise<RunStatus> {
  return JSON.parse(await slipway([...args, '--yes', '-o', 'json'], around));
}
