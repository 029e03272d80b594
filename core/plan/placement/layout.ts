import { getOrAdd } from '../../collections.js';
import type { LabelSelector, Node, Pod } from '../../objects/kinds.js';
import { matchesSelector } from '../../objects/selectors.js';
import { type Cluster, namespaceOf, type Repeller, type Resident } from '../cluster.js';
import { type Amounts, allocatableOf, less, requestsOf, total } from './resources.js';
import { antiAffinityOf } from './terms.js';

const freeAtRest = new WeakMap<Cluster, WeakMap<Node, Amounts>>();

/** Which pod is where, in a what-if. It stores only what differs from the cluster, so a new one costs very little. */
export class Layout {
  readonly nodes: Node[];

  private readonly changedNodes = new Map<Node, Node>();
  private readonly removed = new Set<Pod>();
  private readonly placed: Resident[] = [];
  private readonly placedRepellers: Repeller[] = [];
  private readonly atRest: WeakMap<Node, Amounts>;
  private free = new Map<Node, Amounts>();

  constructor(readonly cluster: Cluster) {
    this.nodes = [...cluster.nodes];
    this.atRest = getOrAdd(freeAtRest, cluster, () => new WeakMap());
  }

  /** Adds a node, or replaces the cluster's node of that name. Call it before pods come or go there. */
  setNode(node: Node): void {
    const former = this.cluster.node(node.metadata.name);
    this.nodes[former ? this.nodes.indexOf(former) : this.nodes.length] = node;
    if (former) this.changedNodes.set(former, node);
  }

  node(name: string): Node | undefined {
    const node = this.cluster.node(name);
    return node && (this.changedNodes.get(node) ?? node);
  }

  place(pod: Pod, node: Node): void {
    this.free.set(node, less(this.freeOn(node), requestsOf(pod.spec)));
    this.placed.push({ pod, node });
    for (const term of antiAffinityOf(pod)) this.placedRepellers.push({ pod, node, term });
  }

  remove(pod: Pod): void {
    const node = this.placed.find((resident) => resident.pod === pod)?.node ?? this.node(pod.spec.nodeName ?? '');
    if (node) this.free.set(node, total([this.freeOn(node), requestsOf(pod.spec)]));
    this.removed.add(pod);
  }

  /** Answers a question as if these pods were gone. */
  without<Answer>(pods: Pod[], ask: () => Answer): Answer {
    const present = pods.filter((pod) => !this.removed.has(pod));
    const free = new Map(this.free);
    for (const pod of present) this.remove(pod);
    const answer = ask();
    for (const pod of present) this.removed.delete(pod);
    this.free = free;
    return answer;
  }

  freeOn(node: Node): Amounts {
    return this.free.get(node) ?? this.atRest.get(node) ?? this.measure(node);
  }

  podsOn(node: Node): Pod[] {
    const placed = this.placed.filter((resident) => resident.node === node).map(({ pod }) => pod);
    return [...this.cluster.podsOn(node.metadata.name), ...placed].filter((pod) => !this.removed.has(pod));
  }

  residents(namespace: string, selector: LabelSelector | undefined): Resident[] {
    if (!selector) return [];
    const placed = this.placed.filter(
      ({ pod }) => namespaceOf(pod) === namespace && matchesSelector(selector, pod.metadata.labels),
    );
    return this.current(this.cluster.residents(namespace, selector).concat(placed));
  }

  /** Those of the cluster's pods that are still on a node, and then the placed pods that pass the test. */
  among(pods: Pod[], isLike: (pod: Pod) => boolean): Resident[] {
    const present = pods.flatMap((pod) => {
      const node = this.cluster.node(pod.spec.nodeName ?? '');
      return node ? [{ pod, node }] : [];
    });
    return this.current(present.concat(this.placed.filter(({ pod }) => isLike(pod))));
  }

  repellersOf({ metadata: { labels } }: Pod): Repeller[] {
    const placed = this.placedRepellers.filter(({ term }) => matchesSelector(term.labelSelector, labels));
    return this.current(this.cluster.repellersOf(labels).concat(placed));
  }

  private current<Item extends Resident>(residents: Item[]): Item[] {
    return residents
      .filter(({ pod }) => !this.removed.has(pod))
      .map((resident) => {
        const node = this.changedNodes.get(resident.node);
        return node ? { ...resident, node } : resident;
      });
  }

  private measure(node: Node): Amounts {
    const used = total(this.cluster.podsOn(node.metadata.name).map((pod) => requestsOf(pod.spec)));
    const free = less(allocatableOf(node), used);
    this.atRest.set(node, free);
    return free;
  }
}
