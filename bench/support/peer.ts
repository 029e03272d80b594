// What people run today: kubectl drain, reboot, wait, kubectl uncordon.
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import pLimit from 'p-limit';
import { MINUTE } from '../../core/duration.js';
import type { Node } from '../../core/objects/kinds.js';
import { bootIdOf, isReady } from '../../core/objects/nodes.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { scratchFolder } from '../../sandbox/scratch.js';
import { findProgram } from '../../worker/programs/find.js';
import { environment } from './programs.js';
import type { Defer } from './scope.js';
import { AT_ONCE, NODES } from './shop.js';

export interface Kubectl {
  /** Such as `kubectl v1.34.3`. */
  label: string;
  run(...args: string[]): Promise<unknown>;
}

export interface BalancerSteps {
  leave(node: string): Promise<void>;
  rejoin(node: string): Promise<void>;
}

export async function kubectlFor(defer: Defer, { kubeconfig }: SandboxCluster): Promise<Kubectl> {
  const program = await findProgram('kubectl');
  const home = await scratchFolder();
  defer(home.remove);
  const options = { env: environment({ folder: home.path, env: { KUBECONFIG: kubeconfig } }), extendEnv: false };
  const run = (...args: string[]) => execa(program, args, { ...options, stdout: 'ignore' });
  // Fills its discovery cache, which an operator's kubectl has too.
  await run('get', 'namespaces');
  const { stdout } = await execa(program, ['version', '--client', '-o', 'json'], options);
  return { label: `kubectl ${JSON.parse(stdout).clientVersion.gitVersion}`, run };
}

/** The peer is given every advantage: its reboot is free, its waits end at once, and it checks no pod afterwards. */
export async function drainAll(cluster: SandboxCluster, kubectl: Kubectl, balancer?: BalancerSteps): Promise<void> {
  await pLimit(AT_ONCE).map(NODES, async (name) => {
    const read = () => cluster.api.get<Node>(`/api/v1/nodes/${name}`);
    const before = bootIdOf(await read());
    await balancer?.leave(name);
    await kubectl.run('drain', name, '--ignore-daemonsets', '--delete-emptydir-data', '--timeout=5m');
    cluster.machines.get(name).reboot();
    await until(() => read().then((node) => bootIdOf(node) !== before && isReady(node)));
    await kubectl.run('uncordon', name);
    await balancer?.rejoin(name);
  });
}

export async function until(condition: () => boolean | Promise<boolean>, minutes = 2): Promise<void> {
  for (const deadline = Date.now() + minutes * MINUTE; !(await condition()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`Waited ${minutes} minutes for ${condition}`);
  }
}
