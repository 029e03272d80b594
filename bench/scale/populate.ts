import { randomUUID } from 'node:crypto';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { BLANK, deployment, node, pdb, pod, REPLICAS, type Spread } from './originals.js';
import { type Changes, Press } from './stamp.js';

const DAEMONS_PER_NODE = 3;
const APP_PODS_PER_NODE = 27;
export const PODS_PER_NODE: number = DAEMONS_PER_NODE + APP_PODS_PER_NODE;

const NAMESPACES = 20;
const ZONES = 3;
const SPREADS: Spread[] = ['anywhere', 'across-zones', 'one-per-node'];

export function nodeName(index: number): string {
  return `node-${digits(index, 4)}`;
}

export function zoneName(index: number): string {
  return `zone-${index % ZONES}`;
}

/** Fills a cluster that has no controllers. */
export async function populate(cluster: SandboxCluster, nodes: number): Promise<void> {
  for (const name of [BLANK.namespace, ...range(NAMESPACES).map(namespaceOf)]) {
    await cluster.api.create('/api/v1/namespaces', { metadata: { name } });
  }
  const press = new Press(cluster);
  let pods = 0;
  const podOn = (host: number): Changes => ({
    [BLANK.node]: nodeName(host),
    [BLANK.pod]: `p${digits(pods, 5)}`,
    [BLANK.address]: `10.${100 + Math.floor(pods / 1e4)}.1${digits(Math.floor(pods / 100) % 100, 2)}.1${digits(pods++ % 100, 2)}`,
  });

  const stampNode = await press.stampOf(node());
  for (const index of range(nodes)) {
    stampNode({ [BLANK.node]: nodeName(index), [BLANK.zone]: zoneName(index), [BLANK.owner]: randomUUID() });
  }

  const apps = range((nodes * APP_PODS_PER_NODE) / REPLICAS);
  const stampPdb = await press.stampOf(pdb());
  for (const [kind, spread] of SPREADS.entries()) {
    const stampDeployment = await press.stampOf(deployment(spread));
    const stampPod = await press.stampOf(pod('ReplicaSet', spread));
    for (const index of apps.filter((app) => app % SPREADS.length === kind)) {
      const app = appChanges(index);
      stampDeployment(app);
      if (index % 2 === 0) stampPdb(app);
      // Neighbouring nodes are in different zones, so this keeps every rule.
      for (const replica of range(REPLICAS)) stampPod({ ...app, ...podOn((index * REPLICAS + replica) % nodes) });
    }
  }

  const stampDaemon = await press.stampOf(pod('DaemonSet', 'anywhere'));
  for (const daemon of range(DAEMONS_PER_NODE)) {
    const app = appChanges(apps.length + daemon);
    for (const host of range(nodes)) stampDaemon({ ...app, ...podOn(host) });
  }
  await press.flush();
}

function appChanges(index: number): Changes {
  return { [BLANK.app]: `app-${digits(index, 5)}`, [BLANK.namespace]: namespaceOf(index), [BLANK.owner]: randomUUID() };
}

function namespaceOf(index: number): string {
  return `team-${digits(index % NAMESPACES, 2)}`;
}

function digits(value: number, length: number): string {
  return `${value}`.padStart(length, '0');
}

function range(length: number): number[] {
  return [...Array(length).keys()];
}
