import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import { ProxyAgent, type ProxyAgentOptions } from 'proxy-agent';
import { proxyFor } from './proxy.js';

type Connect = Parameters<ProxyAgent['connect']>;

/** An agent for HTTP and HTTPS that sends each request by the rule, or through `proxy` whatever the rule says. */
export class RoutingAgent extends ProxyAgent {
  constructor({ env, proxy, ...options }: ProxyAgentOptions & { env?: NodeJS.ProcessEnv; proxy?: URL } = {}) {
    super(options);
    // kubectl has a SOCKS proxy resolve the name, which this library calls socks5h.
    this.getProxyForUrl = (url) => (proxy ?? proxyFor(new URL(url), env))?.href.replace(/^socks5:/, 'socks5h:') ?? '';
  }

  override async connect(request: Connect[0], options: Connect[1]): ReturnType<ProxyAgent['connect']> {
    const agent = await super.connect(request, options);
    if (agent === this.httpAgent || agent === this.httpsAgent) return agent;
    // The library would check the certificate of a server that has only an address against the proxy's name.
    const tls: ConnectionOptions = options;
    if (!tls.servername) tls.checkServerIdentity = (_, cert) => checkServerIdentity(tls.host ?? '', cert);
    // It would also pass a refusal off as the server's answer, where a 404 can mean that a node has gone.
    request.once('proxyConnect', ({ statusCode }) => {
      const code = `the proxy answered ${statusCode}`;
      if (statusCode !== 200) request.destroy(Object.assign(new Error(code), { code }));
    });
    return agent;
  }

  override destroy(): void {
    this.httpAgent.destroy();
    this.httpsAgent.destroy();
    super.destroy();
  }
}
