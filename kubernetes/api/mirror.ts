import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE, type Millis, SECOND } from '../../core/duration.js';
import type { KubeObject } from '../../core/objects/kinds.js';
import type { KubeApi, Query, WatchEvent } from './client.js';
import { hasMissedNothing, isAfter, type Progress } from './progress.js';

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
  /** How long a watch that says nothing is believed. */
  patience?: Millis;
}

interface Copy<T> {
  objects: Map<string, T>;
  /** It holds every change up to this resource version. */
  version: string;
  heardAt: number;
  /** It is proven to hold every change that was made before this time. */
  provenAt: number;
  /** The events that have come while it is being listed again. */
  meanwhile?: WatchEvent<T>[];
  watch: AbortController;
}

/** Longer than a node's slowest step, so that a rollout lists each large kind once. */
const IDLE_LIMIT = 30 * MINUTE;
const PATIENCE = 15 * SECOND;
/** Up to this many objects, one list is the cheapest way to be sure. */
const FEW = 500;

/**
 * A list that a watch keeps current. A watch can stay open and carry nothing, so one that has been quiet for a while is
 * checked before the next read, and a decision calls `catchUp` first. A read fails if that check, or a list, does.
 */
export class Mirror<T extends KubeObject> implements ChangeSource {
  readonly #api: KubeApi;
  readonly #path: string;
  readonly #options: MirrorOptions<T>;
  readonly #stop = new AbortController();
  readonly #listeners = new Set<() => void>();
  #copy?: Promise<Copy<T>>;
  #check?: Promise<void>;
  #lastRead = 0;

  constructor(api: KubeApi, path: string, options: MirrorOptions<T> = {}) {
    this.#api = api.until(this.#stop.signal);
    this.#path = path;
    this.#options = options;
  }

  async items(): Promise<T[]> {
    const { once, patience = PATIENCE } = this.#options;
    this.#lastRead = Date.now();
    const { heardAt } = await this.#current();
    if (!once && Date.now() - heardAt > patience) await this.#sharedCheck();
    return [...(await this.#current()).objects.values()];
  }

  /** After this, a read shows every change that was made before the call, or at least up to `slack` before it. */
  async catchUp(slack: Millis = 0): Promise<void> {
    if (this.#options.once || !this.#copy) return;
    const copy = slack > 0 ? await this.#copy.catch(() => undefined) : undefined;
    if (copy && Date.now() - copy.provenAt < slack) return;
    // A check that is under way may have asked too early.
    await this.#check?.catch(() => {});
    await this.#sharedCheck();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#stop.abort();
    this.#drop();
  }

  #current(): Promise<Copy<T>> {
    this.#copy ??= this.#load();
    return this.#copy;
  }

  #sharedCheck(): Promise<void> {
    this.#check ??= this.#verify().finally(() => {
      this.#check = undefined;
    });
    return this.#check;
  }

  async #verify(): Promise<void> {
    // With no copy, the next read lists.
    const copy = await this.#copy?.catch(() => undefined);
    if (!copy) return;
    const askedAt = Date.now();
    if (copy.objects.size <= FEW) await this.#listInto(copy);
    else if (!(await hasMissedNothing(this.#api, this.#path, this.#options.query, progressOf(copy)))) this.#drop();
    copy.heardAt = Date.now();
    copy.provenAt = askedAt;
  }

  async #load(): Promise<Copy<T>> {
    const watch = new AbortController();
    const copy: Copy<T> = { objects: new Map(), version: '', heardAt: 0, provenAt: Date.now(), watch };
    await this.#listInto(copy).catch((error) => {
      this.#copy = undefined;
      throw error;
    });
    copy.heardAt = Date.now();
    const invalidate = () => (watch.signal.aborted ? undefined : this.#invalidate());
    if (!this.#options.once) this.#follow(copy).then(invalidate, invalidate);
    return copy;
  }

  async #listInto(copy: Copy<T>): Promise<void> {
    const meanwhile: WatchEvent<T>[] = [];
    copy.meanwhile = meanwhile;
    try {
      const { items, resourceVersion } = await this.#api.listing(this.#path, this.#options.query, this.#options.slim);
      copy.objects = new Map(items.map((item) => [item.metadata.uid, item]));
      copy.version = resourceVersion;
      for (const event of meanwhile) this.#apply(copy, event);
    } finally {
      copy.meanwhile = undefined;
    }
  }

  async #follow(copy: Copy<T>): Promise<void> {
    const api = this.#api.until(copy.watch.signal);
    while (Date.now() - this.#lastRead < IDLE_LIMIT) {
      const opened = Date.now();
      for await (const event of api.watch<T>(this.#path, copy.version, this.#options.query)) {
        copy.heardAt = Date.now();
        copy.meanwhile?.push(event);
        this.#apply(copy, event);
        if (event.type !== 'BOOKMARK') this.#notify();
      }
      if (Date.now() - opened < SECOND) return;
    }
  }

  #apply(copy: Copy<T>, { type, object }: WatchEvent<T>): void {
    const { uid, resourceVersion } = object.metadata;
    // A list may have overtaken the watch.
    if (isAfter(copy.version, resourceVersion)) return;
    copy.version = resourceVersion;
    if (type === 'DELETED') copy.objects.delete(uid);
    else if (type !== 'BOOKMARK') copy.objects.set(uid, this.#options.slim?.(object) ?? object);
  }

  #drop(): void {
    this.#copy?.then(({ watch }) => watch.abort()).catch(() => {});
    this.#copy = undefined;
  }

  async #invalidate(): Promise<void> {
    this.#copy = undefined;
    // Waking the readers at once would make a watch that always fails into a storm of lists.
    await sleep(SECOND / 2, undefined, { ref: false });
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}

function progressOf(copy: Copy<KubeObject>): Progress {
  const versions = () => [...copy.objects.values()].map(({ metadata }) => metadata.resourceVersion);
  return {
    reached: () => copy.version,
    newest: () => versions().reduce((newest, version) => (isAfter(version, newest) ? version : newest), '1'),
  };
}
