import { getOrAdd } from '../../collections.js';
import type { Node, Pod } from '../../objects/kinds.js';
import { type Cluster, namespaceOf } from '../cluster.js';
import { Layout } from './layout.js';
import { type Filter, hostPortRule, nodeRule, type Rule, resourceRule, volumeRule } from './node-rules.js';
import { affinityRule, antiAffinityRule, spreadRule } from './pod-rules.js';
import { allocatableOf, requestsOf } from './resources.js';

/** What is most lasting comes first, since a node's first objection is the one that operators read. */
const NODE_RULES: Rule[] = [volumeRule, nodeRule, resourceRule, hostPortRule];
const RULES: Rule[] = [...NODE_RULES, affinityRule, antiAffinityRule, spreadRule];

const openings = new WeakMap<Cluster, Map<Pod, string[]>>();

export function filterFor(pod: Pod, layout: Layout, rules: Rule[] = RULES): Filter {
  // A template that names a node bypasses the scheduler.
  const { nodeName } = pod.spec;
  if (nodeName) return (node) => (node.metadata.name === nodeName ? undefined : 'bound to its node by name');
  const filters = rules.map((rule) => rule(pod, layout)).filter((filter) => filter !== undefined);
  return (node) => {
    for (const filter of filters) {
      const objection = filter(node);
      if (objection) return objection;
    }
    return undefined;
  };
}

/**
 * The nodes that pass the node rules for a pending pod while nothing moves. A drain frees room on no other node, so
 * remembering them keeps a crowd of pending pods from costing a scan of the cluster in every plan.
 */
export function openingsFor(pod: Pod, cluster: Cluster): string[] {
  const known = getOrAdd(openings, cluster, () => new Map());
  return getOrAdd(known, pod, () => {
    const objects = filterFor(pod, new Layout(cluster), NODE_RULES);
    return cluster.nodes.filter((node) => !objects(node)).map((node) => node.metadata.name);
  });
}

/** Roughly the default scoring: away from the pod's siblings, then onto the emptiest node. */
export function favourite(pod: Pod, nodes: Node[], layout: Layout): Node | undefined {
  if (nodes.length < 2) return nodes[0];
  const selector = layout.cluster.workloadOf(pod)?.spec.selector;
  const siblings = layout.residents(namespaceOf(pod), selector).filter(({ node }) => nodes.includes(node));
  const wanted = requestsOf(pod.spec);
  const scores = nodes.map((node) => {
    const free = layout.freeOn(node);
    const all = allocatableOf(node);
    const share = (name: string): number => ((free[name] ?? 0) - (wanted[name] ?? 0)) / (all[name] || 1);
    return share('cpu') + share('memory') - siblings.filter((sibling) => sibling.node === node).length;
  });
  return nodes[scores.indexOf(Math.max(...scores))];
}

/** Whether the pod would fit on one of these nodes if pods of lower priority made way. */
export function couldPreempt(pod: Pod, nodes: Node[], layout: Layout): boolean {
  if (pod.spec.preemptionPolicy === 'Never') return false;
  const isUnfit = filterFor(pod, layout, [volumeRule, nodeRule]);
  return nodes.some((node) => {
    if (isUnfit(node)) return false;
    const victims = layout.podsOn(node).filter((other) => (other.spec.priority ?? 0) < (pod.spec.priority ?? 0));
    return victims.length > 0 && layout.without(victims, () => !filterFor(pod, layout)(node));
  });
}
