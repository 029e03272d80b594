import { SECOND } from '../../core/duration.js';

/** A drain looks at its pods at least every five seconds, so one that is silent for this long has ended. */
const FORGET_AFTER = 10 * SECOND;

/**
 * The drains that wait for each PDB, in order of arrival. Two that take its openings by turns both finish late, while
 * one that goes first can be rebooting as the other drains. This is only a courtesy: the API server keeps the budget.
 */
export class PdbQueue {
  readonly #byPdb = new Map<string, Map<string, { pods: number; at: number }>>();

  /** Says how many of a drain's pods wait for this PDB. It keeps its position until none does. */
  note(pdb: string, drain: string, pods: number, now: number): void {
    const waiting = this.#byPdb.get(pdb) ?? new Map();
    if (pods > 0) waiting.set(drain, { pods, at: now });
    else waiting.delete(drain);
    for (const [other, { at }] of waiting) if (now - at > FORGET_AFTER) waiting.delete(other);
    if (waiting.size > 0) this.#byPdb.set(pdb, waiting);
    else this.#byPdb.delete(pdb);
  }

  /** How many pods of earlier drains wait for this PDB. */
  ahead(pdb: string, drain: string, now: number): number {
    let total = 0;
    for (const [other, { pods, at }] of this.#byPdb.get(pdb) ?? []) {
      if (other === drain) break;
      if (now - at <= FORGET_AFTER) total += pods;
    }
    return total;
  }
}
