// A cluster on each kind of machine, behind a load balancer that is slow to drain.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '../../core/objects/kinds.js';
import { EXCLUDE_LABEL } from '../../core/objects/nodes.js';
import { type Aws, startAws } from '../aws/index.js';
import { startAzure } from '../azure/index.js';
import { NODE_PORT } from '../azure/load-balancer.js';
import { Balancer } from '../balancer.js';
import type { SandboxCluster } from '../cluster.js';
import type { Demo } from './demo.js';

export interface Site {
  cluster: SandboxCluster;
  balancer: Balancer;
  /** Its entry under `clusters` in the fleet file. */
  settings: object;
}

export interface SiteSpec {
  name: string;
  nodes: number;
  /** `namespace/NAME` of the app that the balancer serves. */
  app: string;
}

const TIMING = { drainTime: 1000, registrationDelay: 0 };
/** Where no API can tell: the drain time, and a margin. */
const BLIND_WAIT = { loadBalancers: { wait: '1500ms' } };
const CONTROLLER_INTERVAL = 200;

export async function aksSite(demo: Demo, { name, nodes, app }: SiteSpec): Promise<Site> {
  const cloud = 'AzureUSGovernment';
  const [cluster, azure] = await Promise.all([demo.addCluster(name), demo.own(startAzure, (it) => it.close())]);
  Object.assign(demo.env, Object.fromEntries(Object.entries(azure.env).filter(([, value]) => value)));
  const { loadBalancer } = await azure.addPool(cluster, { name, nodes, cloud, app, timing: TIMING });
  if (!loadBalancer) throw new Error(`The pool of ${name} has no load balancer.`);
  const settings = { ...accessTo(cluster), provider: { type: 'azure', cloud }, policy: BLIND_WAIT };
  return { cluster, balancer: loadBalancer.balancer, settings };
}

export async function awsSite(demo: Demo, { name, nodes, app }: SiteSpec): Promise<Site & { aws: Aws }> {
  const start = () => startAws({ timing: TIMING });
  const [cluster, aws] = await Promise.all([demo.addCluster(name), demo.own(start, (it) => it.close())]);
  Object.assign(demo.env, aws.env);
  const { instances, group } = await aws.scene(cluster.machines, { nodes: numbered('ip-10-0-1', nodes), service: app });
  aws.addScalingGroup({ name, instances, pools: [group] });
  return { cluster, aws, balancer: group.balancer, settings: { ...accessTo(cluster), provider: { type: 'aws' } } };
}

export async function metalSite(demo: Demo, { name, nodes, app }: SiteSpec, kernels: string[] = []): Promise<Site> {
  const cluster = await demo.addCluster(name);
  await Promise.all(
    numbered('metal', nodes).map((node, index) => cluster.machines.add({ name: node, kernel: kernels[index] })),
  );
  const balancer = await demo.own(
    () => Balancer.start(TIMING),
    (it) => it.close(),
  );
  const stopping = await demo.own(
    () => new AbortController(),
    (it) => it.abort(),
  );
  void followExcludeLabel(cluster, balancer, app, stopping.signal);
  const settings = { ...accessTo(cluster), provider: cluster.commandProvider(), policy: BLIND_WAIT };
  return { cluster, balancer, settings };
}

/** As a bare-metal balancer's controller does. */
async function followExcludeLabel(cluster: SandboxCluster, balancer: Balancer, app: string, signal: AbortSignal) {
  while (!signal.aborted) {
    for (const { metadata } of await cluster.api.list<Node>('/api/v1/nodes').catch(() => [])) {
      const { name, labels = {} } = metadata;
      if (EXCLUDE_LABEL in labels) balancer.deregister(name, NODE_PORT);
      else balancer.register({ name, port: () => cluster.machines.find(name)?.port(app) }, NODE_PORT);
    }
    await sleep(CONTROLLER_INTERVAL);
  }
}

function accessTo({ kubeconfig, context }: SandboxCluster): object {
  return { kubeconfig, context };
}

function numbered(prefix: string, amount: number): string[] {
  return Array.from({ length: amount }, (_, index) => `${prefix}-${index + 1}`);
}
