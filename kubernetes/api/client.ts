import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import type { V1Status } from '@kubernetes/client-node/dist/gen/models/all.js';
import { formatDuration, MINUTE, type Millis, SECOND } from '../../core/duration.js';
import { messageOf, UnreachableError, UsageError } from '../../core/errors.js';
import type { KubeObject } from '../../core/objects/kinds.js';
import type { ClusterClock } from './clock.js';
import { ApiError, hasCode } from './errors.js';
import type { ClusterAccess } from './kubeconfig.js';
import { Transport } from './transport.js';

export type Query = Record<string, string | undefined>;

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

const REQUEST_TIMEOUT = 30 * SECOND;
const WATCH_TIME = MINUTE;
const PAGE_SIZE = 2000;
const THROTTLE_RETRIES = 5;
/** A longer wait belongs to the caller, who can explain it and be cancelled. */
const LONGEST_THROTTLE = 8 * SECOND;
const STARTING_UP = MINUTE;

/** The Kubernetes REST API as plain JSON, so that no field is dropped and every request has a time-out. */
export class KubeApi {
  readonly #access: ClusterAccess;
  readonly #transport: Transport;
  readonly #signal: AbortSignal | undefined;

  constructor(access: ClusterAccess, transport: Transport = new Transport(access), signal?: AbortSignal) {
    this.#access = access;
    this.#transport = transport;
    this.#signal = signal;
  }

  get clock(): ClusterClock {
    return this.#transport.clock;
  }

  /** The same connection, with requests that end when `signal` fires. */
  until(signal: AbortSignal): KubeApi {
    return new KubeApi(this.#access, this.#transport, signal);
  }

  get<T>(path: string, query?: Query): Promise<T> {
    return this.#json('GET', withQuery(path, query));
  }

  /** Like `get`, but a missing object is not an error. */
  find<T>(path: string): Promise<T | undefined> {
    return this.get<T>(path).catch(unlessMissing);
  }

  async list<T extends KubeObject>(path: string, query?: Query): Promise<T[]> {
    return (await this.listing<T>(path, query)).items;
  }

  /** All pages of a list. `slim` sees each object as its page arrives, so that a large list is never held whole. */
  async listing<T extends KubeObject>(path: string, query?: Query, slim?: (item: T) => T): Promise<Listing<T>> {
    type Page = { items: T[] | null; metadata: { resourceVersion: string; continue?: string } };
    const items: T[] = [];
    let next: string | undefined;
    for (;;) {
      let page: Page;
      try {
        page = await this.get<Page>(path, { ...query, limit: `${PAGE_SIZE}`, continue: next });
      } catch (error) {
        if (next && hasCode(error, 410)) return this.listing(path, query, slim);
        throw error;
      }
      for (const item of page.items ?? []) items.push(slim ? slim(item) : item);
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  create<T>(path: string, body: object): Promise<T> {
    return this.#json('POST', path, body);
  }

  /** A JSON merge patch. With `metadata.resourceVersion` in it, a concurrent change answers 409. */
  patch<T>(path: string, patch: object, type: 'merge' | 'strategic-merge' = 'merge'): Promise<T> {
    return this.#json('PATCH', path, patch, `application/${type}-patch+json`);
  }

  /** Deleting what is already gone is not an error. */
  async delete(path: string, options: object = {}): Promise<void> {
    await this.#json('DELETE', path, options).catch(unlessMissing);
  }

  /** Changes after `resourceVersion`, until the server ends the watch after about `time`. */
  async *watch<T extends KubeObject>(
    path: string,
    resourceVersion: string,
    query?: Query,
    time: Millis = WATCH_TIME,
  ): AsyncIterable<WatchEvent<T>> {
    const watch = { watch: 'true', allowWatchBookmarks: 'true', timeoutSeconds: `${time / SECOND}` };
    const response = await this.#transport.send({
      method: 'GET',
      path: withQuery(path, { ...query, ...watch, resourceVersion }),
      timeout: time + REQUEST_TIMEOUT,
      signal: this.#signal,
    });
    if (response.statusCode !== 200) throw new ApiError(response.statusCode ?? 0, toStatus(await text(response)));
    const lines = createInterface({ input: response });
    try {
      for await (const line of lines) {
        const event = JSON.parse(line);
        if (event.type === 'ERROR') throw new ApiError(event.object.code, event.object);
        yield event;
      }
    } finally {
      // Left open, it would pass on a later error of the connection, with nobody listening.
      lines.close();
      response.destroy();
    }
  }

  close(): void {
    this.#transport.close();
  }

  async #json<T>(method: string, path: string, body?: object, contentType = 'application/json'): Promise<T> {
    let throttled = 0;
    for (let attempt = 0; ; attempt++) {
      const { response, content } = await this.#exchange(method, path, body, contentType);
      const code = response.statusCode ?? 0;
      if (code >= 200 && code < 300) return JSON.parse(content);
      const error = new ApiError(code, toStatus(content));
      // A server that has just started forbids everything until it has loaded its RBAC rules.
      if (code === 403 && Date.now() - this.#transport.failedAt < STARTING_UP && attempt < THROTTLE_RETRIES) {
        await sleep(2 * SECOND, undefined, { signal: this.#signal });
        continue;
      }
      // A 429 that names a cause is an answer about the object, such as a PDB's. One without is flow control.
      if (code !== 429 || error.causes.length > 0) throw error;
      const asked = Math.max(0, Number(response.headers['retry-after'] ?? 1) * SECOND);
      const pause = Math.min(Number.isNaN(asked) ? SECOND : asked, LONGEST_THROTTLE / 2);
      throttled += pause;
      if (attempt >= THROTTLE_RETRIES || throttled > LONGEST_THROTTLE) {
        const wish = asked > pause ? `, and asks for a pause of ${formatDuration(asked)}` : '';
        throw new ApiError(code, { message: `The API server throttles Slipway${wish}: ${error.message}` });
      }
      await sleep(pause, undefined, { signal: this.#signal });
    }
  }

  async #exchange(method: string, path: string, body: object | undefined, contentType: string) {
    const json = body && Buffer.from(JSON.stringify(body));
    const headers = {
      accept: 'application/json',
      ...(!this.#access['disable-compression'] && { 'accept-encoding': 'gzip' }),
      ...(json && { 'content-type': contentType, 'content-length': json.length }),
    };
    try {
      const request = { method, path, headers, body: json, timeout: REQUEST_TIMEOUT, signal: this.#signal };
      const response = await this.#transport.send(request);
      return { response, content: await text(decompressed(response)) };
    } catch (error) {
      this.#signal?.throwIfAborted();
      if (error instanceof UsageError || error instanceof UnreachableError) throw error;
      this.#transport.failedAt = Date.now();
      throw new UnreachableError(
        `Cannot reach the Kubernetes API at ${this.#transport.route} (${messageOf(error)}). Check with kubectl get nodes.`,
      );
    }
  }
}

function withQuery(path: string, query: Query = {}): string {
  const pairs = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined);
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

function unlessMissing(error: unknown): undefined {
  if (hasCode(error, 404)) return undefined;
  throw error;
}

function decompressed(response: IncomingMessage): Readable {
  if (response.headers['content-encoding'] !== 'gzip') return response;
  return pipeline(response, createGunzip({ chunkSize: 1 << 20 }), () => {});
}

function toStatus(content: string): V1Status {
  try {
    return JSON.parse(content) ?? {};
  } catch {
    return { message: content.trim().slice(0, 200) || undefined };
  }
}
