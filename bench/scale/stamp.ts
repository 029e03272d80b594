// Through the API server, 30,000 pods and their statuses take minutes to load. So one object of each kind goes that way,
// and is then copied within etcd. The copies are the server's own protobuf, managed fields included.
import { randomUUID } from 'node:crypto';
import type { KubeObject } from '../../core/objects/kinds.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';

/** Text to replace, and its replacement. The two must be of one length, since protobuf stores lengths. */
export type Changes = Record<string, string>;

export interface Original {
  /** The API's collection, and the folder under `/registry` in which etcd keeps it. */
  collection: string;
  folder: string;
  object: object;
  status: object;
}

/** Queues a copy with a UID of its own. */
export type Stamp = (changes: Changes) => void;

const PUTS_PER_TRANSACTION = 100;

export class Press {
  readonly #cluster: SandboxCluster;
  readonly #queued: { key: string; value: string }[] = [];

  constructor(cluster: SandboxCluster) {
    this.#cluster = cluster;
  }

  /** The original itself does not stay in the cluster. */
  async stampOf({ collection, folder, object, status }: Original): Promise<Stamp> {
    const { api } = this.#cluster;
    const { name, namespace, uid } = (await api.create<KubeObject>(collection, object)).metadata;
    await api.patch(`${collection}/${name}/status`, { status });
    const key = ['/registry', folder, namespace, name].filter(Boolean).join('/');
    const removed = await this.#call('deleterange', { key: btoa(key), prev_kv: true });
    const value = atob((removed as { prev_kvs: [{ value: string }] }).prev_kvs[0].value);
    return (changes) => {
      const all = { ...changes, [uid]: randomUUID() };
      this.#queued.push({ key: btoa(apply(all, key)), value: btoa(apply(all, value)) });
    };
  }

  async flush(): Promise<void> {
    while (this.#queued.length > 0) {
      const batch = this.#queued.splice(0, PUTS_PER_TRANSACTION);
      await this.#call('txn', { success: batch.map((put) => ({ request_put: put })) });
    }
  }

  async #call(method: string, body: object): Promise<unknown> {
    const request = { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(`${this.#cluster.etcdUrl}/v3/kv/${method}`, request);
    if (!response.ok) throw new Error(`etcd answered ${response.status}: ${await response.text()}`);
    return response.json();
  }
}

function apply(changes: Changes, original: string): string {
  return Object.entries(changes).reduce((text, [from, to]) => {
    if (from.length !== to.length) throw new Error(`"${to}" cannot replace "${from}": their lengths differ.`);
    return text.replaceAll(from, to);
  }, original);
}
