/** What Kubernetes leaves to chance: the order in which pods are evicted and scheduled, and the node that each gets. */
export class Luck {
  private state: number;
  /** Never, half of the time or always, since a long run of either is too rare to come up by chance. */
  private readonly oddsOfKeepingUp: number;

  constructor(seed: number) {
    this.state = Math.imul(seed, 0x9e3779b9);
    this.oddsOfKeepingUp = (seed % 3) / 2;
  }

  /** Whether the scheduler gets to an evicted pod's replacement before the next pod leaves. */
  schedulerKeepsUp(): boolean {
    return this.next() < this.oddsOfKeepingUp;
  }

  /** From 0 up to but not including 1. The same seed gives the same run, so that a plan can be repeated. */
  next(): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return this.state / 2 ** 32;
  }

  shuffle<Item>(items: readonly Item[]): Item[] {
    return items
      .map((item) => ({ item, rank: this.next() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }
}
