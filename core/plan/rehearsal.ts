// Drains a node on paper, in the order in which the evict step does it for real.

import { getOrAdd } from '../collections.js';
import type { Pod, PodDisruptionBudget } from '../objects/kinds.js';
import { isDeleting } from '../objects/nodes.js';
import { isCritical, isSlipway, mustLeave } from '../objects/pods.js';
import { allowsEviction, type Budget, budgetOf, isAwaited, type Raised, replicasOf } from './budget.js';
import { namespaceOf } from './cluster.js';
import { isPartOf, type Lifeline } from './lifelines.js';
import type { Luck } from './luck.js';
import { findHolder } from './placement/disks.js';
import { type Scene, Simulation } from './simulation.js';

/** What the remedies do before the first eviction. */
export interface Preparation {
  addNode: boolean;
  raised: Raised;
}

export const UNPREPARED: Preparation = { addNode: false, raised: new Map() };

export class Rehearsal {
  /** The cluster as the drain leaves it. */
  readonly after: Simulation;
  /** The pods that the drain has to remove. */
  readonly pods: Pod[];
  /** The pods that leave together. Each round waits for the one before it. */
  readonly rounds: Pod[][] = [];
  /** Slipway's own pods that no other node can run, and such others as the undo needs. */
  readonly staying: Pod[] = [];
  /** The budgets that stayed shut, and were passed only because the policy says that they open. */
  readonly awaited: Set<PodDisruptionBudget> = new Set();
  /** Whether every pod that `add-replica` asks for has somewhere to run. */
  readonly extrasFit: boolean;
  /** The pods that the Eviction API refuses to the end. */
  stuck: Pod[] = [];
  /** Whether some pod had to wait for another's replacement. */
  hadToWait = false;

  constructor(
    readonly scene: Scene,
    readonly preparation: Preparation,
    private readonly waitForPdbs: string[],
    luck?: Luck,
  ) {
    this.after = new Simulation(scene, luck);
    this.pods = scene.cluster
      .podsOn(scene.node.metadata.name)
      .filter((pod) => mustLeave(pod) && !isDeleting(pod) && !scene.awaited.has(pod));
    this.extrasFit = this.prepare();

    const last = this.pods.filter((pod) => isSlipway(pod) || this.isWorthKeeping(pod));
    const others = this.pods.filter((pod) => !last.includes(pod));
    this.evictAll(others.filter((pod) => !isCritical(pod)));
    this.evictAll(others.filter(isCritical));
    for (const pod of last) {
      if (this.after.couldMove(pod)) this.evictAll([pod]);
      else this.staying.push(pod);
    }
  }

  budget(pdb: PodDisruptionBudget): Budget {
    return budgetOf(pdb, this.scene.cluster, this.preparation.raised);
  }

  /** The evicted pods whose replacement found no other node, each with that replacement. */
  homeless(): Map<Pod, Pod> {
    const evicted = new Set(this.rounds.flat());
    return new Map(
      this.after.waiting.flatMap(({ pod, origin }) => (origin && evicted.has(origin) ? [[origin, pod]] : [])),
    );
  }

  private isWorthKeeping(pod: Pod): boolean {
    const isServedElsewhere = ({ namespace, selector }: Lifeline) =>
      this.after.healthy(namespace, selector).some((other) => !this.pods.includes(other));
    return this.scene.lifelines.some((it) => isPartOf(it, pod) && it.outlasts(pod) && !isServedElsewhere(it));
  }

  private prepare(): boolean {
    const { addNode, raised } = this.preparation;
    if (addNode) this.after.addStandIn();
    this.after.settle();
    for (const [deployment, replicas] of raised) {
      const sample = this.pods.find((pod) => this.scene.cluster.deploymentOf(pod) === deployment);
      for (let count = replicasOf(deployment); sample && count < replicas; count++) this.after.copy(sample);
    }
    if (raised.size > 0) this.after.settle();
    return !this.after.waiting.some(({ origin }) => origin && this.pods.includes(origin));
  }

  /** Pods that an earlier tier left behind are asked again, as the evict step keeps asking. */
  private evictAll(tier: Pod[]): void {
    this.stuck = [...this.stuck, ...tier];
    while (this.stuck.length > 0) {
      const admitted = this.admitted(this.after.inSomeOrder(this.stuck));
      const round = admitted.length > 0 ? admitted : this.admittedLater(this.stuck);
      if (round.length === 0) return;
      for (const pod of round) this.after.evict(pod);
      this.after.settle();
      this.rounds.push(round);
      this.stuck = this.stuck.filter((pod) => !round.includes(pod));
      this.hadToWait ||= this.stuck.length > 0;
    }
  }

  /** The pods that the Eviction API lets go before any replacement is ready. */
  private admitted(pods: Pod[]): Pod[] {
    const healthy = new Map<PodDisruptionBudget, number>();
    return pods.filter((pod) => {
      const [pdb, another] = this.scene.cluster.budgetsOf(pod);
      const isHealthy = this.after.healthOf(pod) === 'healthy' && !findHolder(pod, this.after.node, this.after.layout);
      // A pod that never started passes every budget. One that is merely starting will be running by then.
      if (!pdb || (pod.status?.phase === 'Pending' && !isHealthy)) return true;
      const count = getOrAdd(healthy, pdb, () => this.after.healthy(namespaceOf(pdb), pdb.spec.selector).length);
      if (another || !allowsEviction(pdb, this.budget(pdb), count, isHealthy)) return false;
      if (isHealthy) healthy.set(pdb, count - 1);
      return true;
    });
  }

  private admittedLater(pods: Pod[]): Pod[] {
    return pods.filter((pod) => {
      const [pdb, another] = this.scene.cluster.budgetsOf(pod);
      if (!pdb || another || !isAwaited(pdb, this.waitForPdbs)) return false;
      this.awaited.add(pdb);
      return true;
    });
  }
}
