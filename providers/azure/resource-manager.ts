// Every request to Azure passes through here, so that its host, token, retries and errors follow one set of rules.
import { setTimeout as sleep } from 'node:timers/promises';
import type { TokenCredential } from '@azure/identity';
import * as z from 'zod';
import { collect } from '../../core/collections.js';
import { formatDuration, HOUR, type Millis, SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { ChosenCloud } from './cloud.js';
import { AzureAnswer, callError, changeError } from './errors.js';
import { type Policy, type PolicyEntry, routeOf, type SdkRequest, type SdkResponse } from './route.js';
import { SignIn } from './sign-in.js';

/** Each SDK takes up to a second to import, so it is loaded by the first call that needs it. */
const SDKS = {
  compute: async () => (await import('@azure/arm-compute')).ComputeManagementClient,
  network: async () => (await import('@azure/arm-network')).NetworkManagementClient,
  aks: async () => (await import('@azure/arm-containerservice')).ContainerServiceClient,
};

/** One SDK's calls in one subscription. `what` completes "Cannot …". */
export interface Service<Client> {
  /** Each page is tried a few times. */
  read<T>(what: string, signal: AbortSignal, get: (client: Client) => Promise<T>): Promise<T>;
  list<T>(what: string, signal: AbortSignal, list: (client: Client) => AsyncIterable<T>): Promise<T[]>;
  /** Starts a long operation with exactly one request, and throws `RefusedError` only if Azure certainly did not act. */
  change(what: string, signal: AbortSignal, start: (client: Client) => Poller): Promise<Reply['headers']>;
}

type ClientOf<Name extends keyof typeof SDKS> = InstanceType<Awaited<ReturnType<(typeof SDKS)[Name]>>>;
type Poller = { submitted(): Promise<void> };
type Connection = { credential: TokenCredential; options: object };

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body?: unknown;
}

type Next = Parameters<Policy['sendRequest']>[1];

const READ_ATTEMPTS = 3;
const READ_BACKOFF = SECOND / 4;
/** A longer `Retry-After` is not slept through: calls fail without reaching Azure until it has passed. */
const LONGEST_PAUSE = 10 * SECOND;

export class ResourceManager {
  readonly chosen: ChosenCloud;
  readonly #env: NodeJS.ProcessEnv;
  readonly #signIn: SignIn;
  /** When a throttled request may be sent again, by its method and path. */
  readonly #throttledUntil = new Map<string, number>();
  #route?: PolicyEntry;

  constructor(chosen: ChosenCloud, env: NodeJS.ProcessEnv) {
    this.chosen = chosen;
    this.#env = env;
    this.#signIn = new SignIn(chosen, env);
  }

  /** Throws unless the credentials yield a token. */
  async signIn(signal: AbortSignal): Promise<void> {
    await this.#connect(signal, (request, next) => next(request));
  }

  service<Name extends keyof typeof SDKS>(name: Name, subscription: string): Service<ClientOf<Name>> {
    const open = async ({ credential, options }: Connection): Promise<ClientOf<Name>> =>
      Reflect.construct(await SDKS[name](), [credential, subscription, options]);
    return {
      read: (what, signal, get) => this.#read(what, signal, async (it) => get(await open(it))),
      list: (what, signal, list) => this.#read(what, signal, async (it) => collect(list(await open(it)))),
      // Awaiting the poller itself would follow the whole operation.
      change: (what, signal, start) => this.#change(what, signal, async (it) => start(await open(it)).submitted()),
    };
  }

  /** For what the SDKs have no method for. */
  get(what: string, signal: AbortSignal, url: string): Promise<Reply> {
    return this.#read(what, signal, async ({ credential, options }) => {
      const { createComputeManagement } = await import('@azure/arm-compute/api');
      const { status, headers, body } = await createComputeManagement(credential, '', options).pathUnchecked(url).get();
      return { status: Number(status), headers, body };
    });
  }

  /** Every item of such a list. `path` goes on from the host. */
  async getAll<T>(what: string, signal: AbortSignal, path: string, item: z.ZodType<T>): Promise<T[]> {
    const pageOf = z.object({ value: z.array(item), nextLink: z.string().nullish() });
    const items: T[] = [];
    for (let url: string | null | undefined = this.chosen.cloud.resourceManager + path; url; ) {
      const page = pageOf.parse((await this.get(what, signal, url)).body);
      items.push(...page.value);
      url = page.nextLink;
    }
    return items;
  }

  async #read<T>(what: string, signal: AbortSignal, use: (connection: Connection) => Promise<T>): Promise<T> {
    try {
      return await use(await this.#connect(signal, (request, next) => this.#sendPatiently(request, next, signal)));
    } catch (error) {
      signal.throwIfAborted();
      throw callError(what, error, this.chosen);
    }
  }

  async #change(what: string, signal: AbortSignal, submit: (connection: Connection) => Promise<void>) {
    let left = false;
    let key = '';
    let headers: Reply['headers'] = {};
    const sendOnce = async (request: SdkRequest, next: Next) => {
      key = throttleKey(request);
      await this.#waitOutThrottle(request, signal);
      left = true;
      const response = await this.#send(request, next);
      headers = response.headers.toJSON();
      return response;
    };
    try {
      await submit(await this.#connect(signal, sendOnce));
      return headers;
    } catch (error) {
      const pause = (this.#throttledUntil.get(key) ?? 0) - Date.now();
      throw changeError(what, error, this.chosen, { left, retryAfter: pause > 0 ? pause : undefined });
    }
  }

  async #connect(signal: AbortSignal, send: Policy['sendRequest']): Promise<Connection> {
    this.#route ??= routeOf(this.#env);
    const token = await this.#signIn.token(this.#route, signal);
    // The packages disagree on how a scope is set, and two default to the public cloud's. So none of them is asked.
    const credential = { getToken: async () => token };
    const endpoint = this.chosen.cloud.resourceManager;
    const sendRequest: Policy['sendRequest'] = (request, next) => {
      if (new URL(request.url).origin !== new URL(endpoint).origin) {
        throw new PermanentError(`Azure's reply points away from ${endpoint}, and the token is not sent there`);
      }
      request.abortSignal = signal;
      return send(request, next);
    };
    const options = {
      endpoint,
      retryOptions: { maxRetries: 0 },
      redirectOptions: { maxRetries: 0 },
      userAgentOptions: { userAgentPrefix: 'slipway' },
      additionalPolicies: [this.#route, { position: 'perRetry' as const, policy: { name: 'slipway', sendRequest } }],
    };
    return { credential, options };
  }

  async #sendPatiently(request: SdkRequest, next: Next, signal: AbortSignal): Promise<SdkResponse> {
    for (let attempt = 1; ; attempt++) {
      await this.#waitOutThrottle(request, signal);
      try {
        return requireContent(await this.#send(request, next));
      } catch (error) {
        if (attempt === READ_ATTEMPTS || (error instanceof AzureAnswer && !error.mayPass)) throw error;
        await sleep(READ_BACKOFF * attempt, undefined, { signal });
      }
    }
  }

  async #send(request: SdkRequest, next: Next): Promise<SdkResponse> {
    const response = await next(request);
    if (response.status < 300) return response;
    const pause = retryAfter(response.headers.toJSON());
    if (pause > 0) this.#throttledUntil.set(throttleKey(request), Date.now() + pause);
    throw new AzureAnswer(response.status, response.bodyAsText ?? '');
  }

  async #waitOutThrottle(request: SdkRequest, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const pause = (this.#throttledUntil.get(throttleKey(request)) ?? 0) - Date.now();
    if (pause > LONGEST_PAUSE)
      throw new Error(`Azure is throttling, and asked to wait another ${formatDuration(pause)}`);
    if (pause > 0) await sleep(pause, undefined, { signal });
    else this.#throttledUntil.delete(throttleKey(request));
  }
}

export function retryAfter(headers: Reply['headers']): Millis {
  return Math.min(Number(headers['retry-after']) * SECOND || 0, HOUR);
}

/** The network SDK reads any other 200, such as a proxy's page, as an empty list, which would mean "drained". */
function requireContent(response: SdkResponse): SdkResponse {
  if (response.status !== 200 || /^\s*(\[\s*)?\{.*"(value|id|status)"\s*:/s.test(response.bodyAsText ?? ''))
    return response;
  throw new Error("the answer is not Azure's; check the proxy");
}

function throttleKey({ method, url }: SdkRequest): string {
  return `${method} ${new URL(url).pathname}`;
}
