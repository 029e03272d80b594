import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, SECOND } from '../../core/duration.js';
import type { KubeObject } from '../../core/objects/kinds.js';
import type { KubeApi, Query } from './client.js';

/** Something whose changes can wake a waiter. `subscribe` returns the way to stop. */
export interface ChangeSource {
  subscribe(listener: () => void): () => void;
}

export interface MirrorOptions<T> {
  query?: Query;
  /** Drops what no reader needs, before an object is kept. */
  slim?: (item: T) => T;
  /** List once and never watch, for a command that has only the right to list. */
  once?: boolean;
}

/** Longer than a node's slowest step, so that a rollout lists each kind once. */
const IDLE_LIMIT = 30 * MINUTE;

/**
 * A list that a watch keeps current. It never serves what it knows to be stale: once the watch breaks, the next read
 * lists again, and fails if that fails.
 */
export class Mirror<T extends KubeObject> implements ChangeSource {
  readonly #api: KubeApi;
  readonly #path: string;
  readonly #options: MirrorOptions<T>;
  readonly #stop = new AbortController();
  readonly #listeners = new Set<() => void>();
  #objects?: Promise<Map<string, T>>;
  #lastRead = 0;

  constructor(api: KubeApi, path: string, options: MirrorOptions<T> = {}) {
    this.#api = api.until(this.#stop.signal);
    this.#path = path;
    this.#options = options;
  }

  async items(): Promise<T[]> {
    this.#lastRead = Date.now();
    this.#objects ??= this.#load();
    return [...(await this.#objects).values()];
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#stop.abort();
  }

  async #load(): Promise<Map<string, T>> {
    try {
      const { items, resourceVersion } = await this.#api.listing(this.#path, this.#options.query, this.#options.slim);
      const objects = new Map(items.map((item) => [item.metadata.uid, item]));
      const invalidate = () => this.#invalidate();
      if (!this.#options.once) this.#follow(objects, resourceVersion).then(invalidate, invalidate);
      return objects;
    } catch (error) {
      this.#objects = undefined;
      throw error;
    }
  }

  async #follow(objects: Map<string, T>, from: string): Promise<void> {
    const { query, slim = (item: T) => item } = this.#options;
    let version = from;
    while (Date.now() - this.#lastRead < IDLE_LIMIT) {
      const opened = Date.now();
      for await (const { type, object } of this.#api.watch<T>(this.#path, version, query)) {
        version = object.metadata.resourceVersion;
        if (type === 'BOOKMARK') continue;
        if (type === 'DELETED') objects.delete(object.metadata.uid);
        else objects.set(object.metadata.uid, slim(object));
        this.#notify();
      }
      if (Date.now() - opened < SECOND) return;
    }
  }

  async #invalidate(): Promise<void> {
    this.#objects = undefined;
    // Waking the readers at once would make a watch that always fails into a storm of lists.
    await sleep(SECOND / 2, undefined, { ref: false });
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
