// The one way from an `Endpoint` to a request. It uses node:http because Node's `fetch` ignores HTTPS_PROXY, and gives
// up on an answer after five minutes, which is less than a hook may take.

import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { formatDuration, type Millis } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Endpoint } from '../../core/fleet/model.js';
import { proxyForUrl } from '../../core/proxy.js';
import { within } from '../../core/signals.js';

export interface EndpointRequest {
  /** With a body the request is a POST of JSON, and otherwise a GET. */
  body?: string;
  headers?: Record<string, string>;
  /** Added to the URL's path, unless it ends so already. */
  path?: string;
  query?: Record<string, string>;
  /** Whether to read the answer's body. It may echo secrets, so keep it out of messages. */
  read?: boolean;
  timeout: Millis;
  signal: AbortSignal;
}

export interface Answer {
  /** Whether the status is 2xx. A redirect is an answer like any other: following it could give the token away. */
  ok: boolean;
  status: number;
  headers: IncomingHttpHeaders;
  /** Empty unless `read` was set. */
  text: string;
}

const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

/**
 * Throws `PermanentError` for a fault in the worker's environment, and a plain error when there is no answer. Their
 * messages are clauses to follow "NAME failed: ", and never hold the URL, its host or the token.
 */
export async function fetchEndpoint(endpoint: Endpoint, request: EndpointRequest): Promise<Answer> {
  const url = urlOf(endpoint, request);
  const headers = { 'user-agent': 'slipway', ...request.headers, ...authorizationOf(endpoint) };
  return within(request.timeout, request.signal, async (signal) => {
    try {
      const response = await send(url, headers, request.body, signal);
      const status = response.statusCode ?? 0;
      const text = request.read ? await textOf(response) : '';
      response.destroy();
      return { ok: status >= 200 && status < 300, status, headers: response.headers, text };
    } catch (error) {
      request.signal.throwIfAborted();
      if (signal.aborted) throw new Error(`its URL did not answer within ${formatDuration(request.timeout)}.`);
      throw new Error(`the request to its URL failed (${(error as NodeJS.ErrnoException).code ?? 'no error code'}).`);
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
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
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

function send(
  url: URL,
  given: Record<string, string>,
  body: string | undefined,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const method = body === undefined ? 'GET' : 'POST';
  const headers = body === undefined ? given : { 'content-type': 'application/json', ...given };
  const client = url.protocol === 'https:' ? https : http;
  return new Promise((resolve, reject) => {
    // A request that still waits for its proxy does not notice the signal.
    signal.addEventListener('abort', reject, { once: true });
    client
      .request(url, { method, headers, signal, agent: agentFor(url) }, resolve)
      .on('error', reject)
      .end(body);
  });
}

function agentFor(url: URL): http.Agent | false {
  const proxy = proxyForUrl(url);
  if (!proxy) return false;
  return url.protocol === 'https:' ? new HttpsProxyAgent({ proxy }) : new HttpProxyAgent({ proxy });
}

async function textOf(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) throw Object.assign(new Error(), { code: 'the answer is larger than 16 MiB' });
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
