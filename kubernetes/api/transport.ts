import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import https from 'node:https';
import { formatDuration, type Millis } from '../../core/duration.js';
import { parseProxy, proxyFor } from '../../core/proxy.js';
import { RoutingAgent } from '../../core/routing-agent.js';
import { ClusterClock } from './clock.js';
import { type Credential, Credentials } from './credentials.js';
import type { ClusterAccess } from './kubeconfig.js';
import { trusting, trustingSystem } from './trust.js';

export interface HttpRequest {
  method: string;
  /** With its query. */
  path: string;
  headers?: OutgoingHttpHeaders;
  body?: Buffer;
  /** Until the answer's last byte. The time that a login takes does not count. */
  timeout: Millis;
  signal?: AbortSignal;
}

/** Authenticated HTTP to one API server, over connections that are kept open. */
export class Transport {
  /** When a request last got no answer. */
  failedAt = 0;
  readonly clock: ClusterClock = new ClusterClock();
  /** The server and its proxy, for messages. */
  readonly route: string;
  readonly #access: ClusterAccess;
  readonly #credentials: Credentials;
  readonly #agent: http.Agent;

  constructor(access: ClusterAccess) {
    const { server, ca, 'proxy-url': proxyUrl, 'insecure-skip-tls-verify': insecure, env } = access;
    const proxy = proxyUrl ? parseProxy(proxyUrl, "The kubeconfig's proxy-url") : proxyFor(new URL(server), env);
    this.route = proxy ? `${server} through the proxy ${proxy.host}` : server;
    this.#access = access;
    this.#credentials = new Credentials(access);
    // As in kubectl, the cluster's authority also vouches for a proxy that speaks TLS.
    const options = {
      keepAlive: true,
      ...((proxy || ca !== undefined) && trusting(ca, env)),
      rejectUnauthorized: !insecure,
    };
    // The proxying agent takes a stack trace for every request, which a busy worker can do without.
    const { Agent } = server.startsWith('https:') ? https : http;
    this.#agent = proxy ? new RoutingAgent({ env, proxy, ...options }) : new Agent(options);
  }

  async send(request: HttpRequest): Promise<IncomingMessage> {
    const credential = await this.#credentials.current();
    const response = await this.#sendAs(credential, request);
    if (response.statusCode !== 401) return response;
    response.resume();
    this.#credentials.reject(credential);
    return this.#sendAs(await this.#credentials.current(), request);
  }

  close(): void {
    this.#agent.destroy();
  }

  #sendAs({ options }: Credential, { method, path, body, timeout, signal, ...request }: HttpRequest) {
    signal?.throwIfAborted();
    const { server, ca, env } = this.#access;
    const isSecure = server.startsWith('https:');
    const headers = { 'user-agent': 'slipway', ...options.headers, ...identityOf(this.#access), ...request.headers };
    const outgoing = (isSecure ? https : http).request(server + path, {
      ...options,
      ...(isSecure && ca === undefined && trustingSystem(Boolean(options.cert), env)),
      method,
      headers,
      agent: this.#agent,
    });

    return new Promise<IncomingMessage>((resolve, reject) => {
      const sentAt = Date.now();
      let response: IncomingMessage | undefined;
      // A request that still waits for its proxy does not notice that it is destroyed, so the wait is ended here.
      const end = (error: Error) => {
        reject(error);
        (response ?? outgoing).destroy(error);
      };
      const cancel = () => end(signal?.reason);
      const timer = setTimeout(() => end(new Error(`no answer in ${formatDuration(timeout)}`)), timeout);
      signal?.addEventListener('abort', cancel);
      outgoing.on('error', reject).on('close', () => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', cancel);
      });
      outgoing.end(body).on('response', (begun) => {
        // A refusal may be a proxy's own.
        if ([200, 404].includes(begun.statusCode ?? 0)) this.clock.learn(begun.headers.date, sentAt);
        response = begun;
        resolve(begun);
      });
    });
  }
}

/** The login of the server's URL, which outranks the user's, and whom the user acts as. */
function identityOf({ login, user }: ClusterAccess): OutgoingHttpHeaders {
  const impersonation = Object.entries({
    user: [user.as],
    uid: [user['as-uid']],
    group: user['as-groups'],
    ...Object.fromEntries(
      Object.entries(user['as-user-extra'] ?? {}).map(([key, values]) => [`extra-${encodeURIComponent(key)}`, values]),
    ),
  });
  // Node writes a header as Latin-1, and the server reads it as UTF-8.
  const bytesOf = (value?: string | null) => (value ? Buffer.from(value).toString('latin1') : []);
  return {
    ...Object.fromEntries(
      impersonation.map(([field, values]) => [`impersonate-${field}`, values?.flatMap(bytesOf) ?? []]),
    ),
    ...(login && { authorization: `Basic ${Buffer.from(login).toString('base64')}` }),
  };
}
