// Times the planner on a large cluster that exists only on paper: tsx bench/planner-speed.ts
import { fileURLToPath } from 'node:url';
import { Planner } from '../core/plan/index.js';
import type { ClusterState } from '../core/plan/model.js';
import { factsOf, HOST, keepingAway, PaperCluster, spreading, ZONE } from '../test/support/paper-cluster.js';

const NODES = 1000;
const PODS = 30_000;
const DAEMON_SETS = 3;
const SIZES = [2, 3, 3, 5, 10, 20, 60];

/** Half the Deployments have a PDB; a fifth keep their pods apart, and a tenth spread them over zones. */
function largeCluster(): ClusterState {
  const names = Array.from({ length: NODES }, (_, index) => `node-${index}`);
  const paper = new PaperCluster();
  for (const [index, name] of names.entries()) paper.node(name, { zone: `z${index % 3}`, allocatable: { cpu: '8' } });
  for (let index = 0; index < DAEMON_SETS; index++) paper.app(`agent-${index}`, { on: names, kind: 'DaemonSet' });
  paper.app('too-large', { on: Array.from({ length: 50 }, () => undefined), cpu: '64' });
  for (let index = 0; paper.state.pods.length < PODS; index++) {
    const name = `app-${index}`;
    const first = paper.state.pods.length;
    const replicas = Math.min(SIZES[index % SIZES.length] ?? 1, PODS - first);
    paper.app(name, {
      on: Array.from({ length: replicas }, (_, replica) => names[(first + replica) % NODES]),
      cpu: '200m',
      metadata: { namespace: `team-${index % 40}` },
      spec: index % 5 === 0 ? keepingAway(name, HOST) : index % 10 === 1 ? spreading(name, ZONE) : {},
      ...(index % 4 < 2 && { pdb: { maxUnavailable: 1 } }),
    });
  }
  // As off the wire, no two pods share an object.
  return JSON.parse(JSON.stringify(paper.state));
}

/** Processor time includes the garbage collector's and the compiler's threads. */
function timed(work: () => unknown): { wallMs: number; cpuMs: number } {
  const started = performance.now();
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return { wallMs: Math.round(performance.now() - started), cpuMs: Math.round((user + system) / 1000) };
}

export function run(): Record<string, unknown> {
  const facts = factsOf();
  const [first, second] = [largeCluster(), largeCluster()];
  const oneNode = timed(() => new Planner(first).plan('node-500', facts));
  const everyNode = timed(() => {
    const planner = new Planner(second);
    for (const { metadata } of second.nodes) planner.plan(metadata.name, facts);
  });
  return { nodes: NODES, pods: second.pods.length, oneNode, everyNode };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(JSON.stringify(run(), null, 2));
