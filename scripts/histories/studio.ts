// One sandbox, one Temporal server and one worker, which all scenarios share. Each scenario has nodes of its own.

import { createServer } from 'node:http';
import { Client, Connection } from '@temporalio/client';
import type { History } from '@temporalio/common/proto-utils';
import type { Defer } from '../../bench/support/scope.js';
import { Slipway } from '../../client/slipway.js';
import type { Fleet } from '../../core/fleet/model.js';
import { parseFleet } from '../../core/fleet/parse.js';
import { nodeWorkflowId, SEARCH_ATTRIBUTES } from '../../core/run/names.js';
import type { RunRequest } from '../../core/run/request.js';
import { REGISTRY } from '../../providers/registry.js';
import { type Aws, type Instance, type Queue, startAws } from '../../sandbox/aws/index.js';
import { type SandboxCluster, startCluster } from '../../sandbox/cluster.js';
import { listen, shut } from '../../sandbox/loopback.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { eventually } from '../../test/support/eventually.js';
import { startTemporalServer } from '../../worker/temporal-server.js';
import { startWorkers } from '../../worker/workers.js';

export const FLEET = 'acme';
export const ORDER = { by: { name: 'operator', authenticated: false } };

/** Low enough for a cluster workflow of a few nodes to continue as new. */
const HISTORY_LIMIT = 60;

export interface Studio {
  cluster: SandboxCluster;
  /** For the scenarios that need a whole budget, which take it in turn. */
  managed: SandboxCluster;
  aws: Aws;
  terminations: Queue;
  slipway: Slipway;
  /** The worker's own, which it reads again before each node. */
  fleet: Fleet;
  instance(node: string): Instance;
  start(request: Partial<RunRequest>): Promise<string>;
  maintain(cluster: string, nodes: string[], request?: Partial<RunRequest>): Promise<string>;
  /** Of the latest execution, unless one is named. */
  history(workflowId: string, runId?: string): Promise<History>;
  /** Waits until the latest execution has had such an event, and returns its history. */
  reached(workflowId: string, event: keyof NonNullable<History['events']>[number]): Promise<History>;
}

export function nodeId(cluster: string, node: string): string {
  return nodeWorkflowId(FLEET, cluster, node);
}

export async function openStudio(defer: Defer, nodes: string[]): Promise<Studio> {
  const [cluster, managed, temporal, aws] = await Promise.all([
    startCluster({ name: 'studio' }),
    startCluster({ name: 'managed' }),
    startTemporalServer({ searchAttributes: Object.values(SEARCH_ATTRIBUTES) }),
    startAws({ timing: { checkInterval: 200, registrationDelay: 0, drainTime: 100 } }),
  ]);
  for (const stop of [cluster.stop, managed.stop, temporal.stop, () => aws.close()]) defer(stop);
  const { instances, group } = await aws.scene(cluster.machines, { nodes: [...nodes, 'spare'], service: 'shop/web' });
  await createDeployment(cluster, 'shop/web', { replicas: Math.max(1, nodes.length) });
  await eventually(() => group.members().every(({ state }) => state === 'healthy'));
  const receiver = createServer((_, response) => response.end());
  defer(() => shut(receiver));
  const terminations = aws.addQueue();
  const fleet = fleetOf(cluster, managed, `http://127.0.0.1:${await listen(receiver)}`, terminations.url);

  const connection = await Connection.connect({ address: temporal.address });
  defer(() => connection.close());
  const client = new Client({ connection });
  const workers = await startWorkers({
    ...{ client, temporal: { connection: { address: temporal.address }, namespace: 'default' } },
    ...{ fleet: () => fleet, env: aws.env, log: { info() {}, warn() {} }, standing: true, historyLimit: HISTORY_LIMIT },
  });
  defer(workers.stop);
  // A worker refuses one cluster under two names. It has made its connections by now, and can no longer compare these.
  for (const entry of Object.values(fleet.clusters)) fleet.clusters[entry.name] = { ...entry, context: 'unknown' };

  const slipway = new Slipway(client);
  const start: Studio['start'] = (request) =>
    slipway.runs.start({
      kind: 'rollout',
      fleet: FLEET,
      selection: {},
      overrides: [],
      requestedBy: ORDER.by,
      ...request,
    });
  const history: Studio['history'] = (workflowId, runId) => client.workflow.getHandle(workflowId, runId).fetchHistory();
  return {
    ...{ cluster, managed, aws, terminations, slipway, fleet, start, history },
    instance: (node) => instances.find(({ name }) => name === node) as Instance,
    maintain: (name, nodes, request) => start({ kind: 'maintain', clusters: [name], selection: { nodes }, ...request }),
    reached: (workflowId, event) =>
      eventually(
        async () => {
          const soFar = await history(workflowId);
          return soFar.events?.some((happened) => happened[event]) && soFar;
        },
        { what: `${event} in ${workflowId}`, timeout: 120_000 },
      ),
  };
}

/** Every cluster but `managed` and `metal` is the same sandbox, under settings of its own. */
function fleetOf(
  { kubeconfig, context }: SandboxCluster,
  managed: SandboxCluster,
  url: string,
  terminationQueue: string,
): Fleet {
  const hourFromNow = (hours: number) => `${(new Date().getUTCHours() + hours) % 24}:00`;
  const settings = {
    dev: { provider: { type: 'aws', terminationQueue } },
    prod: { policy: { notice: '1s', hooks: { beforeReboot: ['tell'], afterReboot: ['tell'] } } },
    night: { windows: [{ start: hourFromNow(3), end: hourFromNow(6), timezone: 'UTC' }] },
    managed: { kubeconfig: managed.kubeconfig, context: managed.context },
    metal: {
      ...{ kubeconfig: managed.kubeconfig, context: managed.context, provider: managed.commandProvider() },
      policy: { maxUnavailable: 1, loadBalancers: { wait: '1s', drainAhead: 1 } },
    },
    hasty: {
      policy: { reboot: { timeout: '3s' } },
      inventory: { interval: '2s' },
      memoryGuard: { interval: '1s', samples: 2 },
    },
  };
  const file = {
    version: 1,
    name: FLEET,
    clusters: Object.fromEntries(
      Object.entries(settings).map(([name, own]) => [name, { kubeconfig, context, ...own }]),
    ),
    policy: { maxUnavailable: 20 },
    stages: [
      { name: 'first', clusters: ['dev'], soak: '2s' },
      { name: 'second', clusters: ['prod'], approval: true },
      { name: 'third', clusters: ['night', 'hasty', 'managed', 'metal'] },
    ],
    hooks: { tell: { type: 'http', url } },
    notifications: [{ type: 'webhook', url }],
  };
  // A fleet with no folder is taken for one that has no file.
  return { ...parseFleet(Buffer.from(JSON.stringify(file)), 'slipway.yaml', REGISTRY), folder: '.' };
}
