import { ACTIONS } from '../actions.js';
import { getOrAdd } from '../collections.js';
import { UsageError } from '../errors.js';
import type { Node } from '../objects/kinds.js';
import { isMarked } from '../objects/nodes.js';
import { isDaemon, isMirror, nameOf, refOf } from '../objects/pods.js';
import { didYouMean } from '../text.js';
import { blockersOf } from './blockers.js';
import { Cluster } from './cluster.js';
import { Drain } from './drain.js';
import { eligibilityOf, machineBlockers } from './eligibility.js';
import { estimateOf } from './estimate.js';
import type { ClusterState, NodeFacts, NodePlan } from './model.js';
import { atBest, expected, healthOf } from './outlook.js';
import { checkPods } from './pod-checks.js';
import { noRemedies, prescribe } from './prescription.js';
import { judgeRealUse } from './real-use.js';
import { solve, usableRemedies } from './remedies.js';
import type { Scene } from './simulation.js';
import { uncheckedOf } from './unchecked.js';
import { warningsOf } from './warnings.js';

export { Placement } from './placement/index.js';

type Outlook = (state: ClusterState) => ClusterState;

const asItIs: Outlook = (state) => state;

/** Says what a drain would meet, without touching anything. Each node is planned as if it were the next to go. */
export class Planner {
  private readonly nodes: Map<string, Node>;
  private readonly clusters = new Map<Outlook, Cluster>();

  /** The state must not change afterwards: what is learnt from it for one node is kept for the others. */
  constructor(private readonly state: ClusterState) {
    this.nodes = new Map(state.nodes.map((node) => [node.metadata.name, node]));
  }

  /** Throws a UsageError for a node that the state does not hold. */
  plan(name: string, facts: NodeFacts): NodePlan {
    const node = this.nodes.get(name);
    if (!node) throw new UsageError(`The cluster has no node "${name}".${didYouMean(name, [...this.nodes.keys()])}`);
    const { skips, warnings } = eligibilityOf(node, facts);
    if (skips.length === 0) {
      const plan = planDrain(this.drainOf(node, facts));
      return { ...plan, warnings: [...warnings, ...plan.warnings] };
    }
    const nothing = { warnings: [], unchecked: [], remedies: noRemedies(), staying: [], pdbs: [] };
    return { name, verdict: 'skipped', reasons: skips, ...nothing, podsToEvict: 0, estimate: 0 };
  }

  private drainOf(node: Node, facts: NodeFacts): Drain {
    const cluster = this.cluster(ACTIONS[facts.policy.action].comesBack ? expected : asItIs);
    const isAway = (other: Node) => isMarked(other) || (facts.placed?.includes(nameOf(other)) ?? false);
    const likely: Scene = { cluster, node, healthOf: (pod, host) => healthOf(pod, host, facts.now), isAway };
    const best = (): Scene => ({ cluster: this.cluster(atBest), node, healthOf: () => 'healthy', isAway: () => false });
    return new Drain(facts, likely, best);
  }

  private cluster(outlook: Outlook): Cluster {
    return getOrAdd(this.clusters, outlook, () => new Cluster(outlook(this.state)));
  }
}

function planDrain(drain: Drain): NodePlan {
  const { facts, scene } = drain;
  const { cluster, node } = scene;
  const { name } = node.metadata;
  const solution = solve(drain, usableRemedies(facts));
  const { rehearsal } = solution;

  const leaving = rehearsal.pods.filter((pod) => !rehearsal.staying.includes(pod));
  // The kubelet gives a stopped pod a final phase, so one that a finalizer holds also counts as finished.
  const terminating = cluster.terminating.filter(
    (pod) => pod.spec.nodeName === name && !isDaemon(pod) && !isMirror(pod),
  );
  const checked = checkPods([...leaving, ...terminating], cluster, facts);
  const reasons = [...machineBlockers(node, facts), ...checked.blockers, ...blockersOf(solution, drain)];

  const { remedies, left, warnings } =
    reasons.length === 0 ? prescribe(solution, drain) : { remedies: noRemedies(), left: [], warnings: [] };
  const evicted = leaving.filter((pod) => !left.includes(pod));
  const realUse = judgeRealUse(rehearsal, facts);
  return {
    name,
    verdict: reasons.length === 0 ? 'ready' : 'blocked',
    reasons,
    warnings: [...warnings, ...warningsOf(rehearsal, drain), ...checked.warnings, ...realUse.warnings],
    unchecked: [...uncheckedOf(rehearsal, facts), ...realUse.unchecked],
    remedies,
    staying: [...rehearsal.staying, ...left].map(refOf),
    pdbs: [...new Set(evicted.flatMap((pod) => cluster.budgetsOf(pod).map(nameOf)))].sort(),
    podsToEvict: evicted.length,
    estimate: estimateOf(rehearsal, remedies, facts),
  };
}
