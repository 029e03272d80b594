import { MINUTE } from '../duration.js';
import { UsageError } from '../errors.js';
import { mustLeave } from '../kubernetes/pods.js';
import type { ClusterState, NodeFacts, NodePlan } from './model.js';

export class Planner {
  constructor(private readonly state: ClusterState) {}

  /** Throws a UsageError for a node that the state does not hold. */
  plan(node: string, facts: NodeFacts): NodePlan {
    if (!this.state.nodes.some(({ metadata }) => metadata.name === node)) throw new UsageError(`No node "${node}".`);
    return {
      name: node,
      verdict: facts.obstacle ? 'blocked' : 'ready',
      reasons: facts.obstacle ? [facts.obstacle] : [],
      warnings: [],
      unchecked: ['eligibility', 'disruption budgets', 'placement'],
      remedies: { addReplicas: [], addNode: false, acceptDowntime: [], skipBalancerWait: false },
      staying: [],
      pdbs: [],
      podsToEvict: this.state.pods.filter((pod) => pod.spec.nodeName === node && mustLeave(pod)).length,
      estimate: Math.min(3 * MINUTE, facts.policy.reboot.timeout),
    };
  }
}
