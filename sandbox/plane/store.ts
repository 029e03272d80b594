import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/duration.js';

const ROOT = '/registry/';
/** The API server's own housekeeping, some of which it writes only after it is ready. */
const HOUSEKEEPING =
  /^\/registry\/(apiregistration|flowschemas|prioritylevel|ranges|servicecidrs|ipaddresses\/10\.96\.0\.1$|services\/specs\/default\/kubernetes$|leases\/kube-system\/apiserver-|configmaps\/kube-system\/(extension|kube)-apiserver-)/;
/** Owners go before what they own, or their controllers would replace it. */
const OWNERS = [/^\/registry\/(deployments|statefulsets|daemonsets|jobs|controllers)\//, /^\/registry\/replicasets\//];
const SETTLE_TIME = 40;
const MOST_SWEEPS = 100;
const OPERATIONS_PER_TRANSACTION = 128;

/**
 * Empties a cluster in etcd itself. Through the API that takes seconds, and finalizers and webhooks can stop it. Watches
 * report these deletions like any others, so the controllers follow.
 */
export class Store {
  readonly #url: string;
  #initial = new Set<string>();

  constructor(url: string) {
    this.#url = url;
  }

  async isHealthy(): Promise<boolean> {
    await this.#keys();
    return true;
  }

  /** What exists now survives every `wipe`. */
  async markEmpty(): Promise<void> {
    this.#initial = new Set(await this.#keys());
  }

  async wipe(): Promise<void> {
    for (let sweep = 0; sweep < MOST_SWEEPS; sweep++) {
      const added = (await this.#keys()).filter((key) => !this.#initial.has(key) && !HOUSEKEEPING.test(key));
      if (added.length === 0) return;
      const owners = OWNERS.map((kind) => added.filter((key) => kind.test(key))).find((keys) => keys.length > 0);
      await this.#delete(owners ?? added);
      await sleep(SETTLE_TIME);
    }
    throw new Error('The sandbox cluster cannot be emptied, since something keeps writing to it. Stop that first.');
  }

  async #keys(): Promise<string[]> {
    const range = { key: btoa(ROOT), range_end: btoa(ROOT.replace(/\/$/, '0')), keys_only: true };
    const { kvs = [] } = (await this.#call('range', range)) as { kvs?: { key: string }[] };
    return kvs.map(({ key }) => atob(key));
  }

  async #delete(keys: string[]): Promise<void> {
    for (let from = 0; from < keys.length; from += OPERATIONS_PER_TRANSACTION) {
      const batch = keys.slice(from, from + OPERATIONS_PER_TRANSACTION);
      await this.#call('txn', { success: batch.map((key) => ({ request_delete_range: { key: btoa(key) } })) });
    }
  }

  async #call(method: string, body: object): Promise<unknown> {
    const request = { method: 'POST', body: JSON.stringify(body), signal: AbortSignal.timeout(30 * SECOND) };
    const response = await fetch(`${this.#url}/v3/kv/${method}`, request);
    if (!response.ok) throw new Error(`The sandbox's etcd answered ${response.status}: ${await response.text()}`);
    return response.json();
  }
}
