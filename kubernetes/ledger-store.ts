import pLimit from 'p-limit';
import { PermanentError } from '../core/errors.js';
import { emptyLedger, LEDGER_NAME, type Ledger, ledgerSchema } from '../core/ledger.js';
import type { ConfigMap } from '../core/objects/kinds.js';
import { isIdle, salvage, withoutLapsed } from '../core/salvage.js';
import type { KubeApi } from './api/client.js';
import { hasCode } from './api/errors.js';
import { isAfter } from './api/progress.js';
import { retryOnConflict } from './conflicts.js';
import { pathOf } from './paths.js';

/** Durable records in the cluster's ledger, shared by all runs. Write the undo here before making a change. */
export interface Notes {
  read<T>(key: string): Promise<T | undefined>;
  /** Compare-and-swap, so `change` may run more than once. Returning nothing deletes the note. */
  update<T>(key: string, change: (current: T | undefined) => T | undefined): Promise<T | undefined>;
}

interface Edited<T> {
  ledger: Ledger;
  result: T;
  differs: boolean;
}

const KEY = 'ledger.json';

/** The ledger's ConfigMap, changed only by compare-and-swap. If it is deleted, the last version seen here is salvaged. */
export class LedgerStore {
  readonly #api: KubeApi;
  readonly #namespace: string;
  readonly #requireSameCluster: () => Promise<unknown>;
  // This process's own writers would only conflict with each other.
  readonly #inTurn = pLimit(1);
  #lastSeen?: ConfigMap;
  #checking?: Promise<void>;

  constructor(api: KubeApi, namespace: string, requireSameCluster: () => Promise<unknown>) {
    this.#api = api;
    this.#namespace = namespace;
    this.#requireSameCluster = requireSameCluster;
  }

  async read(): Promise<Ledger> {
    return (await this.#fetch()).ledger;
  }

  /** Lets `change` edit the current version, and stores it if it differs. `change` may run more than once. */
  update<T>(change: (ledger: Ledger) => T): Promise<T> {
    return this.#inTurn(async () => {
      const stored = await this.#updateLastSeen(change);
      return stored ? stored.result : retryOnConflict(() => this.#readAndUpdate(change));
    });
  }

  /** Takes what a watch shows, and gives the version to go by. Only a read can tell a deletion from a watch that lags. */
  seen(watched: ConfigMap | undefined): ConfigMap | undefined {
    const last = this.#lastSeen;
    if (last && last.metadata.uid !== watched?.metadata.uid) {
      // If this fails, the next look asks again.
      this.#checking ??= Promise.allSettled([this.update(() => {})]).then(() => {
        this.#checking = undefined;
      });
      return last;
    }
    this.#remember(watched);
    return watched;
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
    const ledger = parse(stored);
    if (ledger) return withoutLapsed(ledger, this.#api.clock.now());
    throw new PermanentError(
      `ConfigMap ${this.#namespace}/${LEDGER_NAME} is damaged, or from a later Slipway. ` +
        'Upgrade, or undo by hand what it lists and delete it.',
    );
  }

  get #path(): string {
    return pathOf('configmaps', { namespace: this.#namespace, name: LEDGER_NAME });
  }

  /** A write that is accepted proves its version current, and spares the read. Any other outcome proves nothing. */
  async #updateLastSeen<T>(change: (ledger: Ledger) => T): Promise<{ result: T } | undefined> {
    const last = this.#lastSeen;
    if (!last) return undefined;
    let edited: Edited<T>;
    try {
      edited = edit(this.decode(last), change);
    } catch {
      return undefined;
    }
    if (!edited.differs) return undefined;
    return this.#write(edited.ledger, last).then(
      () => edited,
      (error) => (hasCode(error, 404, 409, 422) ? undefined : Promise.reject(error)),
    );
  }

  async #readAndUpdate<T>(change: (ledger: Ledger) => T): Promise<T> {
    const { stored, ledger, isSalvaged } = await this.#fetch();
    const { result, differs } = edit(ledger, change);
    if (isSalvaged || differs) await this.#write(ledger, stored);
    return result;
  }

  async #fetch(): Promise<{ stored?: ConfigMap; ledger: Ledger; isSalvaged?: boolean }> {
    // Taken first, so that it is no newer than what is read.
    const last = this.#lastSeen;
    const stored = await this.#api.find<ConfigMap>(this.#path);
    const ledger = this.decode(stored);
    const uid = last?.metadata.uid;
    const isLost = uid !== undefined && uid !== stored?.metadata.uid && uid !== ledger.salvagedFrom;
    // One that was damaged has been deleted on purpose.
    const deleted = isLost ? parse(last) : undefined;
    if (!isLost || !deleted || isIdle(deleted)) {
      // Versions go backwards when etcd is restored from a backup.
      if (isLost || (last && stored && isNewer(last, stored))) this.#lastSeen = undefined;
      this.#remember(stored);
      return { stored, ledger };
    }
    await this.#requireSameCluster();
    return { stored, ledger: salvage(ledger, { uid, ledger: deleted }, this.#api.clock.now()), isSalvaged: true };
  }

  #remember(stored: ConfigMap | undefined): void {
    if (stored && (!this.#lastSeen || isNewer(stored, this.#lastSeen))) this.#lastSeen = stored;
  }

  async #write(ledger: Ledger, stored: ConfigMap | undefined): Promise<void> {
    const data = { [KEY]: JSON.stringify(ledger) };
    if (!stored) return this.#remember(await this.#create(data));
    const { uid, resourceVersion } = stored.metadata;
    this.#remember(await this.#api.patch(this.#path, { metadata: { uid, resourceVersion }, data }));
  }

  #create(data: ConfigMap['data']): Promise<ConfigMap> {
    const metadata = { name: LEDGER_NAME, labels: { 'app.kubernetes.io/managed-by': 'slipway' } };
    return this.#api
      .create<ConfigMap>(pathOf('configmaps', { namespace: this.#namespace }), { metadata, data })
      .catch((error) => {
        if (!hasCode(error, 404)) throw error;
        throw new PermanentError(
          `The ledger's namespace ${this.#namespace} does not exist. Create it, or set ledgerNamespace.`,
        );
      });
  }
}

function edit<T>(ledger: Ledger, change: (ledger: Ledger) => T): Edited<T> {
  const before = JSON.stringify(ledger);
  const result = change(ledger);
  return { ledger, result, differs: JSON.stringify(ledger) !== before };
}

function isNewer(one: ConfigMap, other: ConfigMap): boolean {
  return isAfter(one.metadata.resourceVersion, other.metadata.resourceVersion);
}

function parse(stored: ConfigMap | undefined): Ledger | undefined {
  const text = stored?.data?.[KEY];
  try {
    return text === undefined ? emptyLedger() : ledgerSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
