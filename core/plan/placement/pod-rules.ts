// The scheduler's filters that look at other pods, by topology domain.

import { getOrAdd } from '../../collections.js';
import type { LabelSelector, Node, Pod, PodAffinityTerm, TopologySpread } from '../../objects/kinds.js';
import { isDeleting } from '../../objects/nodes.js';
import { matchesSelector } from '../../objects/selectors.js';
import { type Cluster, namespaceOf, type Resident } from '../cluster.js';
import type { Layout } from './layout.js';
import { type Rule, selectsNode, untoleratedTaint } from './node-rules.js';
import { affinityOf, antiAffinityOf, spreadsOf } from './terms.js';

export const affinityRule: Rule = (pod, layout) => {
  const terms = affinityOf(pod);
  if (!terms[0]) return undefined;
  // One pod has to satisfy all the terms; several that satisfy one each will not do.
  const satisfies = (other: Pod): boolean => terms.every((term) => termMatches(term, pod, other, layout.cluster));
  const anchors = podsMatching(terms[0], pod, layout).filter((anchor) => satisfies(anchor.pod));
  const wanted = new Domains();
  for (const anchor of anchors) for (const { topologyKey } of terms) wanted.add(topologyKey, anchor.node);
  const isFirstOfItsKind = wanted.isEmpty() && satisfies(pod);
  const suits = (node: Node, key: string): boolean =>
    isFirstOfItsKind ? domainOf(node, key) !== undefined : wanted.has(key, node);
  return (node) => (terms.every(({ topologyKey }) => suits(node, topologyKey)) ? undefined : 'pod affinity');
};

/** Works both ways: the pod's own terms, and those of the pods that are already there. */
export const antiAffinityRule: Rule = (pod, layout) => {
  const barred = new Domains();
  for (const term of antiAffinityOf(pod)) {
    for (const { node } of podsMatching(term, pod, layout)) barred.add(term.topologyKey, node);
  }
  for (const { pod: other, node, term } of layout.repellersOf(pod)) {
    if (coversNamespace(term, other, namespaceOf(pod), layout.cluster)) barred.add(term.topologyKey, node);
  }
  if (barred.isEmpty()) return undefined;
  return (node) => (barred.includes(node) ? 'pod anti-affinity' : undefined);
};

export const spreadRule: Rule = (pod, layout) => {
  const spreads = spreadsOf(pod);
  if (spreads.length === 0) return undefined;
  const checks = spreads.map((spread) => {
    // A cordon is only a taint. Unless taints are honoured, the draining node's domain still counts, and as it
    // empties it drags the minimum down, and with it what every other domain may hold.
    const counts = (node: Node): boolean =>
      spreads.every(({ topologyKey }) => domainOf(node, topologyKey) !== undefined) &&
      (spread.nodeAffinityPolicy === 'Ignore' || selectsNode(pod.spec, node)) &&
      (spread.nodeTaintsPolicy !== 'Honor' || !untoleratedTaint(pod.spec, node));
    return skewCheck(spread, pod, layout, counts);
  });
  return (node) => (checks.every((check) => check(node)) ? undefined : 'topology spread');
};

type NodeTest = (node: Node) => boolean;

function skewCheck(spread: TopologySpread, pod: Pod, layout: Layout, counts: NodeTest): NodeTest {
  const { topologyKey, labelSelector, maxSkew, minDomains = 1 } = spread;
  const tally = new Map<string | undefined, number>();
  for (const { pod: other, node } of isEmpty(labelSelector) ? [] : layout.residents(namespaceOf(pod), labelSelector)) {
    if (isDeleting(other) || !counts(node)) continue;
    const domain = domainOf(node, topologyKey);
    tally.set(domain, (tally.get(domain) ?? 0) + 1);
  }
  const hasEmptyDomain =
    tally.size < minDomains || layout.nodes.some((node) => !tally.has(domainOf(node, topologyKey)) && counts(node));
  const fewest = hasEmptyDomain ? 0 : Math.min(...tally.values());
  const itself = matchesSelector(labelSelector, pod.metadata.labels) ? 1 : 0;
  return (node) => {
    const domain = domainOf(node, topologyKey);
    return domain !== undefined && (tally.get(domain) ?? 0) + itself - fewest <= maxSkew;
  };
}

/** The scheduler counts no pods for an empty selector, although it matches all. */
function isEmpty({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

function domainOf(node: Node, topologyKey: string): string | undefined {
  return node.metadata.labels?.[topologyKey];
}

function podsMatching(term: PodAffinityTerm, owner: Pod, layout: Layout): Resident[] {
  const { cluster } = layout;
  if (!term.namespaces && !term.namespaceSelector) return layout.residents(namespaceOf(owner), term.labelSelector);
  const candidates = term.namespaceSelector ? cluster.namespaces() : [namespaceOf(owner), ...(term.namespaces ?? [])];
  return [...new Set(candidates)]
    .filter((namespace) => coversNamespace(term, owner, namespace, cluster))
    .flatMap((namespace) => layout.residents(namespace, term.labelSelector));
}

function termMatches(term: PodAffinityTerm, owner: Pod, other: Pod, cluster: Cluster): boolean {
  return (
    coversNamespace(term, owner, namespaceOf(other), cluster) &&
    matchesSelector(term.labelSelector, other.metadata.labels)
  );
}

function coversNamespace(term: PodAffinityTerm, owner: Pod, namespace: string, cluster: Cluster): boolean {
  const { namespaces = [], namespaceSelector } = term;
  if (namespaces.length === 0 && !namespaceSelector) return namespace === namespaceOf(owner);
  return namespaces.includes(namespace) || matchesSelector(namespaceSelector, cluster.namespaceLabels(namespace));
}

/** A set of topology domains, under any number of keys. */
class Domains {
  private readonly byKey = new Map<string, Set<string | undefined>>();

  add(key: string, node: Node): void {
    const domain = domainOf(node, key);
    if (domain !== undefined) getOrAdd(this.byKey, key, () => new Set()).add(domain);
  }

  has(key: string, node: Node): boolean {
    return this.byKey.get(key)?.has(domainOf(node, key)) ?? false;
  }

  includes(node: Node): boolean {
    for (const key of this.byKey.keys()) if (this.has(key, node)) return true;
    return false;
  }

  isEmpty(): boolean {
    return this.byKey.size === 0;
  }
}
