import { describe, expect, it } from 'vitest';
import { useCluster } from '../support/cluster.js';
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
    const { outcome, plan } = await compare(cluster, seed);
    expect({ outcome, verdict: plan.verdict }).toEqual({ outcome: 'agree', verdict });
  });
});
