import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { proxyForUrl } from '../../core/proxy.js';
import { type Credential, Credentials } from './credentials.js';
import type { ClusterAccess } from './kubeconfig.js';

export interface HttpRequest {
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** Authenticated HTTP to one API server, over connections that are kept open. */
export class Transport {
  /** When a request last got no answer. */
  failedAt = 0;
  readonly #access: ClusterAccess;
  readonly #credentials: Credentials;
  readonly #agent: http.Agent;
  readonly #base: string;

  constructor(access: ClusterAccess) {
    this.#access = access;
    this.#credentials = new Credentials(access);
    this.#base = (access.server.includes('://') ? access.server : `https://${access.server}`).replace(/\/+$/, '');
    this.#agent = agentFor(this.#base, access.proxyUrl);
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

  async #sendAs({ authorization, cert, key }: Credential, request: HttpRequest): Promise<IncomingMessage> {
    const { ca, insecure, serverName, user } = this.#access;
    const outgoing = (this.#base.startsWith('https:') ? https : http).request(this.#base + request.path, {
      method: request.method,
      signal: request.signal,
      agent: this.#agent,
      headers: {
        'user-agent': 'slipway',
        ...request.headers,
        ...(authorization && { authorization }),
        ...(user.impersonate && {
          'impersonate-user': user.impersonate.user,
          'impersonate-group': user.impersonate.groups,
        }),
      },
      ca,
      cert,
      key,
      servername: serverName,
      rejectUnauthorized: !insecure,
    });
    // Once the response has begun, a failure surfaces on its stream.
    outgoing.on('error', () => {});
    outgoing.end(request.body);
    const [response] = await once(outgoing, 'response');
    return response;
  }
}

function agentFor(server: string, proxyUrl: string | undefined): http.Agent {
  const url = new URL(server);
  const secure = url.protocol === 'https:';
  const proxy = proxyUrl ?? proxyForUrl(url);
  const options = { keepAlive: true };
  if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
  // kubectl has a SOCKS proxy resolve the name, which this library calls socks5h.
  if (proxy.startsWith('socks')) return new SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
  return secure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}
