import pLimit from 'p-limit';
import { describeTerminating, isAmong } from '../../core/drain.js';
import { SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Pod, PodDisruptionBudget } from '../../core/objects/kinds.js';
import { isDeleting, isReady } from '../../core/objects/nodes.js';
import { nameOf, pdbsCovering } from '../../core/objects/pods.js';
import { protectionOf } from '../../core/plan/pod-checks.js';
import type { NodeJob } from '../../core/run/node.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { deletePod, type Refusal, requestEviction } from '../../kubernetes/eviction.js';
import { isPermanent } from '../step.js';
import type { Manner } from './manner.js';
import { PdbQueue } from './pdb-queue.js';

/** For a refusal whose end nothing announces, such as a webhook's. */
const ASK_AGAIN_AFTER = 2 * SECOND;
const REQUESTS_AT_ONCE = 10;

/** Shared by this process's drains. It knows PDBs by UID, so clusters do not mix. */
const queue = new PdbQueue();

/** One pass over the pods of one PDB. Once that has refused one, it would refuse the other ready ones too. */
interface Turn {
  shut?: Refusal;
}

/** Asks pods to leave, and remembers each answer so as to ask again only when that may help. */
export class Evictor {
  readonly #api: KubeApi;
  readonly #job: NodeJob;
  readonly #manner: Pick<Manner, 'hasScruples'>;
  readonly #beforeDeleting: (pod: Pod) => Promise<unknown>;
  readonly #limit = pLimit(REQUESTS_AT_ONCE);
  readonly #busy = new Map<string, Promise<void>>();
  readonly #failures: unknown[] = [];
  readonly #accepted = new Set<string>();
  readonly #refused = new Map<string, Refusal & { at: number; pdbVersion?: string }>();

  constructor(
    api: KubeApi,
    job: NodeJob,
    manner: Pick<Manner, 'hasScruples'>,
    beforeDeleting: (pod: Pod) => Promise<unknown>,
  ) {
    this.#api = api;
    this.#job = job;
    this.#manner = manner;
    this.#beforeDeleting = beforeDeleting;
  }

  /** Sends what can be sent now, and does not wait: one slow answer must not keep another PDB's opening unused. */
  advance(pods: Pod[], pdbs: PodDisruptionBudget[]): void {
    const failures = this.#failures.splice(0);
    if (failures.length > 0) throw failures.find(isPermanent) ?? failures[0];
    // Evictions under one PDB go in turn: side by side they conflict, and the API server then sleeps half a second.
    const lines = new Map<string, Pod[]>();
    for (const pod of pods) {
      const key = (pdbsCovering(pod, pdbs)[0] ?? pod).metadata.uid;
      lines.set(key, [...(lines.get(key) ?? []), pod]);
    }
    for (const [key, line] of lines) {
      if (this.#busy.has(key)) continue;
      const serving = this.#limit(() => this.#serve(key, line, pdbs))
        .catch((error) => void this.#failures.push(error))
        .finally(() => this.#busy.delete(key));
      this.#busy.set(key, serving);
    }
  }

  /** No request may be under way when the undo begins. */
  async settled(): Promise<void> {
    await Promise.all(this.#busy.values());
  }

  describe(pod: Pod): string {
    if (isDeleting(pod)) return describeTerminating(pod, this.#api.clock.now());
    const refusal = this.#refused.get(pod.metadata.uid);
    return refusal ? `${nameOf(pod)} (${refusal.why})` : nameOf(pod);
  }

  async #serve(key: string, line: Pod[], pdbs: PodDisruptionBudget[]): Promise<void> {
    const turn: Turn = {};
    for (const pod of line) await this.#ask(pod, pdbsCovering(pod, pdbs), turn);
    queue.note(key, this.#job.owner.id, line.filter((pod) => this.#needsOpening(pod)).length, Date.now());
  }

  async #ask(pod: Pod, covering: PodDisruptionBudget[], turn: Turn): Promise<void> {
    const { uid } = pod.metadata;
    if (isDeleting(pod) || this.#accepted.has(uid) || !this.#mayHaveChanged(pod, covering[0])) return;
    const foregone = isReady(pod) && covering.length === 1 ? turn.shut : undefined;
    const { gracePeriod } = this.#job.policy.drain;
    const refusal =
      this.#protectionOf(pod) ?? foregone ?? (await requestEviction(this.#api, pod, covering, gracePeriod));
    if (refusal?.by === 'budget') turn.shut = refusal;
    const { shutAtStart, remedies } = this.#job;
    // A PDB that has shut or appeared since the run began is only ever waited for.
    const isOld = covering.every((pdb) => !shutAtStart || shutAtStart[nameOf(pdb)] !== undefined);
    if (refusal && refusal.by !== 'other' && isOld && covering.length > 0 && isAmong(pod, remedies?.acceptDowntime)) {
      await this.#beforeDeleting(pod);
      await deletePod(this.#api, pod, gracePeriod);
    } else if (refusal?.by === 'budgets' && isOld && this.#manner.hasScruples) {
      throw new PermanentError(`${nameOf(pod)} can never be evicted: ${refusal.why}. Narrow one of their selectors.`);
    } else if (refusal) {
      this.#refused.set(uid, { ...refusal, at: Date.now(), pdbVersion: covering[0]?.metadata.resourceVersion });
      return;
    }
    this.#refused.delete(uid);
    this.#accepted.add(uid);
  }

  /** The check saw no such pod, but one may have come since, and a temporary node has had no check at all. */
  #protectionOf(pod: Pod): Refusal | undefined {
    const { policy } = this.#job;
    const why = this.#manner.hasScruples ? protectionOf(pod, { policy, now: this.#api.clock.now() }) : undefined;
    return why === undefined ? undefined : { by: 'other', why };
  }

  #mayHaveChanged(pod: Pod, pdb: PodDisruptionBudget | undefined): boolean {
    const refusal = this.#refused.get(pod.metadata.uid);
    if (pdb && this.#givesWay(pod, pdb)) return false;
    if (!refusal || Date.now() - refusal.at >= ASK_AGAIN_AFTER) return true;
    const isOpen = (pdb?.status?.disruptionsAllowed ?? 1) > 0;
    return refusal.by === 'budget' && isOpen && pdb?.metadata.resourceVersion !== refusal.pdbVersion;
  }

  #givesWay(pod: Pod, pdb: PodDisruptionBudget): boolean {
    if (!this.#needsOpening(pod) || !this.#manner.hasScruples) return false;
    const ahead = queue.ahead(pdb.metadata.uid, this.#job.owner.id, Date.now());
    return ahead > 0 && ahead >= (pdb.status?.disruptionsAllowed ?? 0);
  }

  /** A pod that is not ready may leave without one. */
  #needsOpening(pod: Pod): boolean {
    return this.#refused.get(pod.metadata.uid)?.by === 'budget' && isReady(pod) && !isDeleting(pod);
  }
}
