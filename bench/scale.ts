// `plan` and `maintain` on 100 and on 1,000 nodes of 30 pods each. Only etcd and the API server run.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ClusterPlan } from '../activities/cluster/plan.js';
import { type SandboxCluster, startCluster } from '../sandbox/cluster.js';
import { standInFor } from './scale/controllers.js';
import { nodeName, PODS_PER_NODE, populate, zoneName } from './scale/populate.js';
import { timed } from './support/measure.js';
import { kubectlFor, until } from './support/peer.js';
import { type Surroundings, slipway } from './support/programs.js';
import { bytes, type Figure, progress, report, seconds } from './support/report.js';
import { scoped } from './support/scope.js';
import { carryOut, fleetFolder, startWorker } from './support/slipway.js';

/** Far enough apart to share no app. */
const MAINTAINED = [0, 20];
const NOTE_PEAK_MEMORY = `import { writeFileSync } from 'node:fs';
  process.on('exit', () => writeFileSync('peak', String(process.resourceUsage().maxRSS * 1024)));`;

type Measured = Awaited<ReturnType<typeof measure>>;

export async function run(): Promise<void> {
  const small = await measure(100);
  report(titleOf(small), figuresOf(small));
  const large = await measure(1000);
  const ofKubectl = large.plan.time / large.kubectl.time;
  const ofSmall = large.plan.time / small.plan.time;
  report(titleOf(large), [
    ...figuresOf(large),
    { what: 'plan over kubectl', value: ofKubectl.toFixed(2), target: { text: 'at most 2', isMet: ofKubectl <= 2 } },
    { what: 'plan over 100 nodes', value: ofSmall.toFixed(1), target: { text: 'at most 12', isMet: ofSmall <= 12 } },
    {
      what: "plan's memory",
      value: bytes(large.plan.peak),
      target: { text: 'under 1 GB', isMet: large.plan.peak < 1e9 },
    },
  ]);
}

function measure(nodes: number) {
  return scoped(async (defer) => {
    const cluster = await startCluster({ name: 'bench', controllers: false });
    defer(cluster.stop);
    await populate(cluster, nodes);
    const podSize = JSON.stringify(await cluster.api.get('/api/v1/pods', { limit: '100' })).length / 100;
    progress(`${nodes} nodes loaded`);

    const fleet = await fleetFolder(defer, cluster, { atOnce: 1 });
    const peer = await kubectlFor(defer, cluster);
    const { time } = await timed(() => peer.run('get', 'pods,nodes', '-A', '-o', 'json'));
    const plan = await measurePlan(fleet, nodes);
    progress(`kubectl took ${seconds(time)}, and plan ${seconds(plan.time)}`);

    await bringToLife(cluster);
    const around = await startWorker(defer, fleet);
    const maintained = [];
    for (const index of MAINTAINED) {
      const heal = await standInFor(cluster, nodeName(index), nodeName(nodes / 2 + index));
      const maintain = () => Promise.all([carryOut(['maintain', nodeName(index)], around), heal()]);
      maintained.push(await usageOf(cluster, maintain));
    }
    return { nodes, podSize, kubectl: { label: peer.label, time }, plan, maintained };
  });
}

async function measurePlan({ folder }: Surroundings, nodes: number) {
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(NOTE_PEAK_MEMORY)}` };
  const { time, result } = await timed(() => slipway(['plan', '-o', 'json'], { folder, env }));
  const [plan] = JSON.parse(result).clusters as ClusterPlan[];
  const ready = plan?.nodes.filter(({ verdict }) => verdict === 'ready').length;
  if (ready !== nodes) throw new Error(`The plan found ${ready} of ${nodes} nodes ready.`);
  return { time, peak: Number(await readFile(join(folder, 'peak'), 'utf8')) };
}

/** Puts simulated machines in place of the nodes that will be maintained, and waits until they run their pods. */
async function bringToLife({ api, machines }: SandboxCluster): Promise<void> {
  let started = 0;
  machines.onPodStarted(() => started++);
  for (const index of MAINTAINED) {
    await api.delete(`/api/v1/nodes/${nodeName(index)}`);
    await machines.add({ name: nodeName(index), zone: zoneName(index), cpu: '16', memory: '64Gi' });
  }
  await until(() => started >= MAINTAINED.length * PODS_PER_NODE);
}

async function usageOf(cluster: SandboxCluster, work: () => Promise<unknown>) {
  const before = cluster.usage();
  const { time } = await timed(work);
  const after = cluster.usage();
  return { time, requests: after.requests - before.requests, received: after.bytes - before.bytes };
}

function titleOf({ nodes, podSize }: Measured): string {
  return `${nodes} nodes and ${nodes * PODS_PER_NODE} pods, of ${bytes(podSize)} each in JSON`;
}

function figuresOf({ kubectl, plan, maintained }: Measured): Figure[] {
  return [
    { what: `${kubectl.label} get`, value: seconds(kubectl.time) },
    { what: 'slipway plan', value: `${seconds(plan.time)}, ${bytes(plan.peak)}` },
    ...maintained.map(({ requests, received, time }, index) => ({
      what: index === 0 ? "a worker's first node" : 'a later node',
      value: `${requests} requests, ${bytes(received)}, ${seconds(time)}`,
    })),
  ];
}
