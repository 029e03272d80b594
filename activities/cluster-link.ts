import { isDeepStrictEqual } from 'node:util';
import type { Client } from '@temporalio/client';
import { UsageError } from '../core/errors.js';
import type { Cluster, Fleet, ProviderSettings } from '../core/fleet/model.js';
import { emptyLedger, type Ledger } from '../core/ledger.js';
import type { Node } from '../core/objects/kinds.js';
import { reasonFor } from '../core/reason.js';
import { StandDownError } from '../core/run/node.js';
import { KubeApi } from '../kubernetes/api/client.js';
import type { ClusterClock } from '../kubernetes/api/clock.js';
import { loadAccess } from '../kubernetes/api/kubeconfig.js';
import { readIdentity } from '../kubernetes/identity.js';
import { LedgerStore } from '../kubernetes/ledger-store.js';
import { ClusterView } from '../kubernetes/view.js';
import type { ListedBalancer } from '../providers/descriptor.js';
import type { Call, LoadBalancers, Provider, TerminationQueue } from '../providers/provider.js';
import { cloudOf, loadBalancers, loadProvider, providerSettingsFor, terminationsOf } from '../providers/registry.js';
import { RecentRecords } from './recent-records.js';
import type { Step } from './step.js';

export interface LinkOptions {
  /** Where credentials and the kubeconfig are looked for. */
  env?: NodeJS.ProcessEnv;
  /** For a command that reads once and ends: nothing is watched. */
  once?: boolean;
  /** For the records that estimates learn from. */
  client?: Client;
  /** Stands in for the built-in providers. */
  provider?: Provider;
  /** The number of events at which a cluster workflow continues as new. */
  historyLimit?: number;
}

export const HISTORY_LIMIT = 2000;

/** Everything that one cluster's activities share: its API, its ledger, its provider and its settings. */
export class ClusterLink {
  readonly name: string;
  readonly api: KubeApi;
  readonly ledger: LedgerStore;
  readonly view: ClusterView;
  readonly recent: RecentRecords;
  readonly env: NodeJS.ProcessEnv;
  readonly historyLimit: number;
  /** The fleet as it stands now; a worker reads its file again when it changes. */
  readonly fleet: () => Fleet;
  readonly #atStart: Cluster;
  readonly #custom: Provider | undefined;
  readonly #providers = new Map<string, Promise<Provider>>();
  #lastSeen: Cluster;
  #identity?: string;
  #listed?: Promise<[string, ListedBalancer][]>;
  #terminations?: Promise<TerminationQueue>;

  constructor(fleet: () => Fleet, cluster: Cluster, options: LinkOptions = {}) {
    this.name = cluster.name;
    this.fleet = fleet;
    this.env = options.env ?? process.env;
    this.historyLimit = options.historyLimit ?? HISTORY_LIMIT;
    this.#atStart = cluster;
    this.#lastSeen = cluster;
    this.#custom = options.provider;
    this.api = new KubeApi(loadAccess(cluster, this.env));
    this.ledger = new LedgerStore(this.api, cluster.ledgerNamespace);
    this.recent = new RecentRecords(options.client, fleet().name, cluster.name);
    this.view = new ClusterView(this.api, cluster.ledgerNamespace, options.once ?? false);
  }

  get clock(): ClusterClock {
    return this.api.clock;
  }

  /** A cluster that leaves the file keeps what it last had, so that the nodes in flight can finish. */
  get settings(): Cluster {
    this.#lastSeen = this.fleet().clusters[this.name] ?? this.#lastSeen;
    return this.#lastSeen;
  }

  /** With no entry in the file, nothing says whether the cluster is open, so no node may begin. */
  requireListed(): void {
    if (Object.hasOwn(this.fleet().clusters, this.name)) return;
    const message = `${this.name} is no longer in the worker's fleet file.`;
    const remedy = 'Put it back under that name, or abort the run and restart the worker.';
    throw new StandDownError(reasonFor({ code: 'held-back' }, { subject: this.name, message, remedy }));
  }

  /** That of the cluster which this link first reached. */
  async identity(): Promise<string> {
    return this.#identity ?? this.confirmIdentity();
  }

  /** Asks again, since an address can come to lead elsewhere, as a tunnel's does. */
  async confirmIdentity(): Promise<string> {
    const present = await readIdentity(this.api);
    this.#identity ??= present;
    if (present === this.#identity) return present;
    throw new UsageError(
      `${this.name} now leads to another cluster than when the worker started. Mend the connection, or restart the worker.`,
    );
  }

  /** Whether the file has changed in what stays as it was at the start. */
  get needsRestart(): boolean {
    const fixed = ({ context, kubeconfig, ledgerNamespace, provider, balancers, cloudBalancers }: Cluster) => ({
      context,
      kubeconfig,
      ledgerNamespace,
      provider,
      balancers,
      cloudBalancers,
    });
    return !isDeepStrictEqual(fixed(this.settings), fixed(this.#atStart));
  }

  /** Like the connection, the provider stays as it was at the start: an undo must go where its change went. */
  providerFor(node: Node): Promise<Provider | undefined> {
    return this.loadProvider(providerSettingsFor(this.#atStart, node));
  }

  /** Called at a worker's start as well, so that a bad setting shows before the first run. */
  async loadProvider(settings: ProviderSettings | undefined = this.#atStart.provider): Promise<Provider | undefined> {
    if (this.#custom || !settings) return this.#custom;
    const context = { cluster: this.name, api: this.api, env: this.env };
    const provider = this.#providers.get(settings.type) ?? loadProvider(settings, context);
    this.#providers.set(settings.type, provider);
    return provider;
  }

  /** The provider's own balancers or, where it has none, those of the cloud that the node runs in. */
  async platformFor(node: Node): Promise<{ name: string; balancers: LoadBalancers } | undefined> {
    const cloud = this.#atStart.cloudBalancers === false ? undefined : cloudOf(node);
    for (const settings of [providerSettingsFor(this.#atStart, node), cloud]) {
      const balancers = (await this.loadProvider(settings))?.balancers;
      if (balancers) return { name: this.#custom || !settings ? 'its provider' : settings.type, balancers };
    }
    return undefined;
  }

  /** The fleet file's balancers as they were at the start, each by the name that its targets carry. */
  listedBalancers(): Promise<[string, ListedBalancer][]> {
    this.#listed ??= loadBalancers(this.#atStart, { cluster: this.name, api: this.api, env: this.env });
    return this.#listed;
  }

  terminations(): Promise<TerminationQueue> | undefined {
    this.#terminations ??= terminationsOf(this.#atStart)?.open(this.env);
    return this.#terminations;
  }

  call(step: Pick<Step, 'signal'>): Call {
    return { signal: step.signal, notes: this.ledger.notes };
  }

  /** The ledger as last seen, at no cost. Decisions that must hold go through `ledger.update`. */
  async watchedLedger(): Promise<Ledger> {
    const [stored] = await this.view.ledger.items();
    return stored ? this.ledger.decode(stored) : emptyLedger();
  }

  close(): void {
    this.view.close();
    this.api.close();
  }
}
