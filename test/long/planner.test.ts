import { describe, expect, it } from 'vitest';
import { useCluster } from '../support/cluster.js';
import { type AppBlueprint, blueprintOf } from '../support/comparison/blueprint.js';
import { compare } from '../support/comparison/compare.js';

const cluster = useCluster();

// bench/planner.ts runs hundreds. In these, the outcome does not hang on a race for the last room.
describe('the planner agrees with a real drain of a random cluster', () => {
  it.each([
    ['in which pods move under anti-affinity', 19, 'ready'],
    ['in which pods are down until the node returns', 21, 'ready'],
    ['whose other node is tainted', 119, 'blocked'],
    ['with a crash-looping workload', 22, 'blocked'],
    ['with two PDBs on one pod', 20, 'blocked'],
  ])('%s', async (_, seed, verdict) => {
    const { outcome, plan } = await compare(cluster, seed, blueprintOf(seed));
    expect({ outcome, verdict: plan.verdict }).toEqual({ outcome: 'agree', verdict });
  });
});

describe('the planner agrees with a real drain where a template misleads', () => {
  const asking = (cpu: string) => ({ containers: [{ name: 'main', image: 'app', resources: { requests: { cpu } } }] });
  const limited = { containers: [{ name: 'main', image: 'app' }], resources: { limits: { cpu: '1500m' } } };

  it.each<[string, Partial<AppBlueprint>, string]>([
    ['by a new version that fits nowhere', { stalls: true }, 'ready'],
    ['by requests that a webhook raises', { resizedTo: '1500m' }, 'blocked'],
    ['by requests that a webhook lowers', { spec: asking('1500m'), resizedTo: '100m' }, 'ready'],
    ['by a limit for the whole pod, and no request', { spec: limited }, 'blocked'],
    ['by a disk that its pods share', { volume: { key: 'kubernetes.io/os', value: 'linux' } }, 'blocked'],
  ])('%s', async (_, twist, verdict) => {
    const node = (name: string, cpu: string, late: boolean) => ({
      machine: { name, cpu },
      late,
      gadgets: 0,
      cordoned: false,
    });
    const app = { namespace: 'one', name: 'web', kind: 'Deployment', replicas: 2, tier: 'front', spec: asking('100m') };
    const { outcome, plan } = await compare(cluster, 0, {
      nodes: [node('a', '4', false), node('b', '1', true)],
      apps: [{ ...app, ...twist }],
      pdbs: [{ namespace: 'one', name: 'web', spec: { selector: { matchLabels: { app: 'web' } }, minAvailable: 1 } }],
    });
    expect({ outcome, verdict: plan.verdict }).toEqual({ outcome: 'agree', verdict });
  });
});
