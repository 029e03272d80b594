// The one way from an `Endpoint` to a request. Node's own `fetch` takes no agent for the proxy, and gives up on an
// answer after five minutes, which is less than a hook may take.
import fetch, { type FetchError } from 'node-fetch';
import { formatDuration, type Millis } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Endpoint } from '../../core/fleet/model.js';
import { proxyFor } from '../../core/proxy.js';
import { RoutingAgent } from '../../core/routing-agent.js';
import { within } from '../../core/signals.js';

export interface EndpointRequest {
  /** With a body the request is a POST of JSON, and otherwise a GET. */
  body?: string;
  method?: 'DELETE';
  headers?: Record<string, string>;
  /** Added to the URL's path, unless it ends so already. */
  path?: string;
  query?: Record<string, string | string[]>;
  /** Whether to read the answer's body. It may echo secrets, so keep it out of messages. */
  read?: boolean;
  timeout: Millis;
  signal: AbortSignal;
}

export interface Answer {
  /** Whether the status is 2xx. A redirect is an answer like any other: following it could give the token away. */
  ok: boolean;
  status: number;
  /** Empty unless `read` was set. */
  text: string;
  /** By the server's clock, to the second, if it says. */
  sentAt?: number;
}

const MAX_ANSWER = 16 * 1024 * 1024;

/**
 * Throws `PermanentError` for a fault in the worker's environment, and a plain error when there is no answer. Their
 * messages are clauses to follow "NAME failed: ", and never hold the URL, its host or the token.
 */
export async function fetchEndpoint(endpoint: Endpoint, request: EndpointRequest): Promise<Answer> {
  const url = urlOf(endpoint, request);
  const { body } = request;
  const method = request.method ?? (body === undefined ? 'GET' : 'POST');
  const content = body === undefined ? undefined : { 'content-type': 'application/json' };
  const headers = { 'user-agent': 'slipway', ...content, ...request.headers, ...authorizationOf(endpoint) };
  const proxy = proxyFor(url);
  return within(request.timeout, request.signal, async (signal) => {
    const agent = new RoutingAgent({ proxy, signal });
    try {
      const response = await fetch(url, { method, headers, body, agent, signal, redirect: 'manual', size: MAX_ANSWER });
      const sentAt = Date.parse(response.headers.get('date') ?? '') || undefined;
      return { ok: response.ok, status: response.status, sentAt, text: request.read ? await response.text() : '' };
    } catch (error) {
      request.signal.throwIfAborted();
      if (signal.aborted) throw new Error(`its URL did not answer within ${formatDuration(request.timeout)}.`);
      const { type, code = 'no error code' } = error as FetchError;
      throw new Error(
        `the request to its URL failed (${type === 'max-size' ? 'the answer is larger than 16 MiB' : code}).`,
      );
    } finally {
      agent.destroy();
    }
  });
}

export function describeStatus({ status }: Answer): string {
  const redirect = status >= 300 && status < 400 ? ' Slipway follows no redirect, so give the final URL.' : '';
  return `its URL answered with status ${status}.${redirect}`;
}

function urlOf({ url: written = '', urlFromEnv }: Endpoint, { path, query = {} }: EndpointRequest): URL {
  const text = urlFromEnv ? variable(urlFromEnv) : written;
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new PermanentError(
      `${urlFromEnv ?? 'url'} does not hold an http:// or https:// URL. Correct it on the worker.`,
    );
  }
  const url = new URL(text);
  const base = url.pathname.replace(/\/$/, '');
  if (path) url.pathname = base.endsWith(path) ? base : base + path;
  for (const [name, values] of Object.entries(query)) {
    url.searchParams.delete(name);
    for (const value of [values].flat()) url.searchParams.append(name, value);
  }
  return url;
}

function authorizationOf({ tokenFromEnv }: Endpoint): Record<string, string> {
  if (!tokenFromEnv) return {};
  const token = variable(tokenFromEnv);
  if (/^[!-~]+$/.test(token)) return { authorization: `Bearer ${token}` };
  throw new PermanentError(
    `${tokenFromEnv} holds a space or another character that no token has. Set it to the token alone.`,
  );
}

function variable(name: string): string {
  const value = process.env[name]?.trim();
  if (value) return value;
  throw new PermanentError(`${name} is not set. Set it in the worker's environment.`);
}
