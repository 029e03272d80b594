import { nameOf } from '../../../core/objects/pods.js';
import { Planner } from '../../../core/plan/index.js';
import type { ClusterState, NodePlan } from '../../../core/plan/model.js';
import { ClusterView } from '../../../kubernetes/view.js';
import type { SandboxCluster } from '../../../sandbox/cluster.js';
import { startResizer } from '../admission.js';
import { factsOf } from '../paper-cluster.js';
import { type Blueprint, blueprintOf, withTwists } from './blueprint.js';
import { build } from './build.js';
import { drain, setCordon } from './real-drain.js';

export interface Comparison {
  seed: number;
  /** What the planner saw. A seed fixes the objects, but not where the scheduler puts them. */
  state: ClusterState;
  plan: NodePlan;
  /** The pods that the real drain could not evict. */
  stuck: string[];
  outcome: 'agree' | 'wrong ready' | 'wrong not now' | 'wrong never';
}

/** Builds the seed's cluster in an empty sandbox, asks the planner, and then really drains the node. */
export async function compare(
  cluster: SandboxCluster,
  seed: number,
  blueprint = withTwists(blueprintOf(seed), seed),
): Promise<Comparison> {
  const stopResizer = blueprint.apps.some(({ resizedTo }) => resizedTo) ? await startResizer(cluster.api) : undefined;
  return judge(cluster, seed, blueprint).finally(stopResizer);
}

async function judge(cluster: SandboxCluster, seed: number, blueprint: Blueprint): Promise<Comparison> {
  const { api } = cluster;
  const node = await build(cluster, blueprint);
  const { state } = await new ClusterView(api, 'kube-system', true).planningState();
  const plan = new Planner(state).plan(node, factsOf({ now: Date.now(), drain: { allowUnmanagedPods: true } }));
  const stuck = (await drain(api, node)).map(nameOf);
  const result = (outcome: Comparison['outcome']): Comparison => ({ seed, state, plan, stuck, outcome });

  if (plan.verdict === 'ready') return result(stuck.length === 0 ? 'agree' : 'wrong ready');
  if (!saysNever(plan)) return result(stuck.length > 0 ? 'agree' : 'wrong not now');
  if (stuck.length === 0) return result('wrong never');

  // "Never" must also hold once the nodes that were cordoned are back.
  const cordoned = state.nodes.filter(({ spec }) => spec.unschedulable);
  for (const { metadata } of cordoned) await setCordon(api, metadata.name, false);
  return result(cordoned.length === 0 || (await drain(api, node)).length > 0 ? 'agree' : 'wrong never');
}

export function saysNever({ reasons }: NodePlan): boolean {
  return reasons.some(({ permanent }) => permanent);
}
