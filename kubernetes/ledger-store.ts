import pLimit from 'p-limit';
import { PermanentError } from '../core/errors.js';
import { emptyLedger, LEDGER_NAME, type Ledger, ledgerSchema } from '../core/ledger.js';
import type { ConfigMap } from '../core/objects/kinds.js';
import type { KubeApi } from './api/client.js';
import { hasCode } from './api/errors.js';
import { retryOnConflict } from './conflicts.js';
import { pathOf } from './paths.js';

/** Durable records in the cluster's ledger, shared by all runs. Write the undo here before making a change. */
export interface Notes {
  read<T>(key: string): Promise<T | undefined>;
  /** Compare-and-swap, so `change` may run more than once. Returning nothing deletes the note. */
  update<T>(key: string, change: (current: T | undefined) => T | undefined): Promise<T | undefined>;
}

const KEY = 'ledger.json';

/** The ledger's ConfigMap, changed only by compare-and-swap. */
export class LedgerStore {
  readonly #api: KubeApi;
  readonly #namespace: string;
  // This process's own writers would only conflict with each other.
  readonly #inTurn = pLimit(1);

  constructor(api: KubeApi, namespace: string) {
    this.#api = api;
    this.#namespace = namespace;
  }

  async read(): Promise<Ledger> {
    return this.decode(await this.#api.find<ConfigMap>(this.#path));
  }

  /** Lets `change` edit a fresh copy, and stores it if it differs. `change` may run more than once. */
  update<T>(change: (ledger: Ledger) => T): Promise<T> {
    return this.#inTurn(() =>
      retryOnConflict(async () => {
        const stored = await this.#api.find<ConfigMap>(this.#path);
        const ledger = this.decode(stored);
        const before = JSON.stringify(ledger);
        const result = change(ledger);
        if (JSON.stringify(ledger) !== before) await this.#write(ledger, stored);
        return result;
      }),
    );
  }

  get notes(): Notes {
    return {
      read: async <T>(key: string) => (await this.read()).notes[key] as T | undefined,
      update: <T>(key: string, change: (current: T | undefined) => T | undefined) =>
        this.update(({ notes }) => {
          const changed = change(notes[key] as T | undefined);
          notes[key] = changed;
          return changed;
        }),
    };
  }

  decode(stored: ConfigMap | undefined): Ledger {
    const text = stored?.data?.[KEY];
    if (text === undefined) return emptyLedger();
    try {
      return ledgerSchema.parse(JSON.parse(text));
    } catch {
      throw new PermanentError(
        `ConfigMap ${this.#namespace}/${LEDGER_NAME} is damaged, or from a later Slipway. ` +
          'Upgrade, or undo by hand what it lists and delete it.',
      );
    }
  }

  get #path(): string {
    return pathOf('configmaps', { namespace: this.#namespace, name: LEDGER_NAME });
  }

  async #write(ledger: Ledger, stored: ConfigMap | undefined): Promise<void> {
    const data = { [KEY]: JSON.stringify(ledger) };
    if (stored) {
      await this.#api.patch(this.#path, { metadata: { resourceVersion: stored.metadata.resourceVersion }, data });
      return;
    }
    const metadata = { name: LEDGER_NAME, labels: { 'app.kubernetes.io/managed-by': 'slipway' } };
    await this.#api.create(pathOf('configmaps', { namespace: this.#namespace }), { metadata, data }).catch((error) => {
      if (!hasCode(error, 404)) throw error;
      throw new PermanentError(
        `The ledger's namespace ${this.#namespace} does not exist. Create it, or set ledgerNamespace.`,
      );
    });
  }
}
