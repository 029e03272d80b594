// Activities that touch no cluster and return at once, with results as large as a real cluster's.
import { randomUUID } from 'node:crypto';
import { HISTORY_LIMIT } from '../../activities/cluster-link.js';
import type { ClusterActivities } from '../../activities/index.js';
import { timestamp } from '../../core/duration.js';
import type { Policy } from '../../core/fleet/model.js';
import type { NodePlan } from '../../core/plan/model.js';

export const IDENTITY = '0b9f6a52-3c1d-4e57-8a20-6d4f1c7e9b31';

const PODS_PER_NODE = 30;
const VERSION = {
  family: 'linux/amd64/Amazon',
  kernel: '6.12.40-64.114.amzn2023.x86_64',
  osImage: 'Amazon Linux 2023',
};
const PODS = Array.from({ length: PODS_PER_NODE }, (_, index) => `payments/checkout-api-${index}-7c9d6b5f48-x2x9k`);

export function standIns(policy: Policy, size: { nodes: number; atOnce: number }): Partial<ClusterActivities> {
  const nothing = async () => {};
  const boot = () => ({ ...VERSION, bootId: randomUUID() });
  return {
    survey: async () => {
      const nodes = Array.from({ length: size.nodes }, (_, index) => nodeName(index));
      return {
        identity: IDENTITY,
        policy,
        budget: size.atOnce,
        historyLimit: HISTORY_LIMIT,
        waves: [{ nodes, oneAtATime: false, canary: false }],
        unknown: [],
        baseline: { notReady: [], shortfalls: {} },
        youngest: { createdAt: timestamp(), names: nodes.slice(-1) },
      };
    },
    agenda: async () => ({
      ...{ windows: [], closures: [], notice: 0, budget: size.atOnce, isAtMost: false },
      waves: [{ oneAtATime: false, batches: [{ count: size.nodes, need: 600_000, takes: 600_000 }] }],
    }),
    clearance: async () => ({}),
    findLost: async () => [],
    aftermath: async () => ({ versions: [VERSION], newcomers: [] }),
    check: async ({ node }) => ({ plan: readyPlan(node), uid: randomUUID(), boot: boot() }),
    recall: async ({ owner }) => ({ execution: owner.id, needsMore: false, hookFailed: false }),
    takePlace: async () => true,
    taint: nothing,
    deregister: async () => ['k8s-ingress-nginx-4f1c2a9b7e'],
    'wait-for-drain': async () => 'verified',
    cordon: nothing,
    evict: async () => ({ evicted: PODS, deleted: [] }),
    reboot: nothing,
    verify: async () => boot(),
    restore: async () => ({ gone: false, warnings: [] }),
    emit: nothing,
  };
}

function nodeName(index: number): string {
  return `ip-10-${100 + Math.floor(index / 100)}-200-${100 + (index % 100)}.eu-central-1.compute.internal`;
}

function readyPlan(name: string): NodePlan {
  return {
    ...{ name, verdict: 'ready', reasons: [], warnings: [], unchecked: [], staying: [] },
    remedies: { addReplicas: [], addNode: false, acceptDowntime: [], skipBalancerWait: false },
    pdbs: PODS.map((_, index) => `payments/checkout-api-${index}`),
    podsToEvict: PODS_PER_NODE,
    estimate: 600_000,
  };
}
