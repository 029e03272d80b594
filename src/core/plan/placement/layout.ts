import type { LabelSelector, Node, Pod } from '../../kubernetes/objects.js';
import { matchesSelector } from '../../kubernetes/selectors.js';
import { type Cluster, namespaceOf, type Repeller } from '../cluster.js';
import { getOrAdd } from '../grouping.js';
import { type Amounts, allocatableOf, less, requestsOf, total } from './resources.js';
import { antiAffinityOf } from './terms.js';

const freeAtRest = new WeakMap<Cluster, Map<Node, Amounts>>();

/** Which pod is where, in a what-if. It stores only what differs from the cluster, so a new one costs next to nothing. */
export class Layout {
  readonly nodes: Node[];

  private readonly changedNodes = new Map<string, Node>();
  private readonly removed = new Set<Pod>();
  private readonly placed = new Map<Pod, string>();
  private readonly placedRepellers: Repeller[] = [];
  private readonly free = new Map<string, Amounts>();
  private readonly atRest: Map<Node, Amounts>;

  constructor(readonly cluster: Cluster) {
    this.nodes = [...cluster.nodes];
    this.atRest = getOrAdd(freeAtRest, cluster, () => new Map());
  }

  /** Adds a node, or replaces the one of its name. */
  setNode(node: Node): void {
    const former = this.node(node.metadata.name);
    this.nodes[former ? this.nodes.indexOf(former) : this.nodes.length] = node;
    this.changedNodes.set(node.metadata.name, node);
  }

  node(name: string): Node | undefined {
    return this.changedNodes.get(name) ?? this.cluster.node(name);
  }

  /** Nothing for a pod that is pending or has been removed. */
  nodeOf(pod: Pod): Node | undefined {
    const name = this.removed.has(pod) ? undefined : (this.placed.get(pod) ?? pod.spec.nodeName);
    return name === undefined ? undefined : this.node(name);
  }

  place(pod: Pod, node: Node): void {
    this.free.set(node.metadata.name, less(this.freeOn(node), requestsOf(pod.spec)));
    this.placed.set(pod, node.metadata.name);
    for (const term of antiAffinityOf(pod)) this.placedRepellers.push({ pod, term });
  }

  remove(pod: Pod): void {
    const node = this.nodeOf(pod);
    if (node) this.free.set(node.metadata.name, total([this.freeOn(node), requestsOf(pod.spec)]));
    this.removed.add(pod);
  }

  /** Answers a question as if these pods were gone. */
  without<Answer>(pods: Pod[], ask: () => Answer): Answer {
    const present = pods.filter((pod) => !this.removed.has(pod));
    const free = [...this.free];
    for (const pod of present) this.remove(pod);
    const answer = ask();
    for (const pod of present) this.removed.delete(pod);
    this.free.clear();
    for (const [name, amounts] of free) this.free.set(name, amounts);
    return answer;
  }

  freeOn(node: Node): Amounts {
    return this.free.get(node.metadata.name) ?? this.atRest.get(node) ?? this.measure(node);
  }

  podsOn({ metadata: { name } }: Node): Pod[] {
    const pods = [...this.cluster.podsOn(name)];
    for (const [pod, node] of this.placed) if (node === name) pods.push(pod);
    return pods.filter((pod) => !this.removed.has(pod));
  }

  /** The matching pods that are on a node. */
  select(namespace: string, selector: LabelSelector | undefined): Pod[] {
    if (!selector) return [];
    const pods = this.cluster.select(namespace, selector).filter((pod) => pod.spec.nodeName && !this.removed.has(pod));
    for (const pod of this.placed.keys()) {
      const matches = namespaceOf(pod) === namespace && matchesSelector(selector, pod.metadata.labels);
      if (matches && !this.removed.has(pod)) pods.push(pod);
    }
    return pods;
  }

  repellersOf({ metadata: { labels } }: Pod): Repeller[] {
    const placed = this.placedRepellers.filter(({ term }) => matchesSelector(term.labelSelector, labels));
    return [...this.cluster.repellersOf(labels), ...placed];
  }

  private measure(node: Node): Amounts {
    const used = total(this.cluster.podsOn(node.metadata.name).map((pod) => requestsOf(pod.spec)));
    const free = less(allocatableOf(node), used);
    this.atRest.set(node, free);
    return free;
  }
}
