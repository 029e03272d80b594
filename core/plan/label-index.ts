// Nearly every selector pins one label to a few values. Indexing on that label spares a scan of the whole cluster.

import { getOrAdd, groupBy } from '../collections.js';
import type { LabelSelector, Labels, Pod } from '../objects/kinds.js';
import { matchesSelector } from '../objects/selectors.js';

interface Pin {
  key: string;
  values: string[];
}

function pinsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Pin[] {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, values: [value] })),
    ...matchExpressions.flatMap(({ key, operator, values }) =>
      operator === 'In' ? [{ key, values: [...new Set(values)] }] : [],
    ),
  ];
}

/** Finds the pods that a selector matches. */
export class PodsByLabel {
  private readonly byKey = new Map<string, Map<string, Pod[]>>();
  private readonly answers = new WeakMap<LabelSelector, Pod[]>();

  constructor(private readonly pods: Pod[]) {}

  select(selector: LabelSelector): Pod[] {
    return getOrAdd(this.answers, selector, () => {
      const shortlists = pinsOf(selector).map(({ key, values }) => values.flatMap((value) => this.having(key, value)));
      const shortest = shortlists.reduce((a, b) => (b.length < a.length ? b : a), this.pods);
      return shortest.filter((pod) => matchesSelector(selector, pod.metadata.labels));
    });
  }

  private having(key: string, value: string): Pod[] {
    return getOrAdd(this.byKey, key, () => groupBy(this.pods, (pod) => pod.metadata.labels?.[key])).get(value) ?? [];
  }
}

type Entry<Item> = { selector: LabelSelector; item: Item };

/** The other way round: finds the items whose selector matches a pod. */
export class SelectorsByLabel<Item> {
  private readonly pinned = new Map<string, Map<string, Entry<Item>[]>>();
  private readonly unpinned: Entry<Item>[] = [];

  add(selector: LabelSelector | undefined, item: Item): void {
    if (!selector) return;
    const shelves = pinsOf(selector).map(({ key, values }) => values.map((value) => this.shelf(key, value)));
    const emptiest = shelves.sort((a, b) => (a[0]?.length ?? 0) - (b[0]?.length ?? 0))[0] ?? [this.unpinned];
    for (const shelf of emptiest) shelf.push({ selector, item });
  }

  matching(labels: Labels = {}): Item[] {
    const found: Item[] = [];
    const search = (shelf: Entry<Item>[] = []): void => {
      for (const { selector, item } of shelf) if (matchesSelector(selector, labels)) found.push(item);
    };
    search(this.unpinned);
    for (const key in labels) search(this.pinned.get(key)?.get(labels[key] ?? ''));
    return found;
  }

  private shelf(key: string, value: string): Entry<Item>[] {
    const shelves = getOrAdd(this.pinned, key, () => new Map());
    return getOrAdd(shelves, value, () => []);
  }
}
