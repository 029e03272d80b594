// One rule for every connection that Slipway opens. It is kubectl's, so that one environment serves both.
import { BlockList, isIP } from 'node:net';
import { UsageError } from './errors.js';

/** Loopback and link-local. To a proxy these would mean its own machine, and its own cloud identity. */
const NEVER_PROXIED = 'localhost,127.0.0.0/8,::1,169.254.0.0/16';

/** The proxy for `url`, if any. What `env` does not set is looked up in the process's own environment. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = {}): URL | undefined {
  const setting = (name: string) =>
    env[name] || env[name.toLowerCase()] || process.env[name] || process.env[name.toLowerCase()] || '';
  const [variable, defaultPort] = url.protocol === 'https:' ? ['HTTPS_PROXY', '443'] : ['HTTP_PROXY', '80'];
  const proxy = setting(variable).trim();
  if (!proxy) return undefined;
  const exemptions = `${NEVER_PROXIED},${setting('NO_PROXY')}`.toLowerCase().split(/[\s,]+/);
  const isExempt = exemptions.some((entry) => covers(entry, unbracketed(url.hostname), url.port || defaultPort));
  return isExempt ? undefined : parseProxy(proxy, variable);
}

/** The error leaves the address out, since it may hold a password. */
export function parseProxy(address: string, setting: string): URL {
  const url = URL.parse(address.includes('://') ? address : `http://${address}`);
  if (url && /^(https?|socks5h?):$/.test(url.protocol)) return url;
  throw new UsageError(`${setting} is not an http, https or socks5 address. Correct or unset it.`);
}

/** Whether one entry of NO_PROXY covers a host: `*`, a range, or an address or domain with an optional port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return isInRange(host, unbracketed(name));
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : `.${host}`.endsWith(`.${domain}`);
}

function isInRange(address: string, range: string): boolean {
  const family = (ip: string) => (isIP(ip) === 4 ? 'ipv4' : 'ipv6');
  const [network = '', bits = isIP(network) === 4 ? 32 : 128] = range.split('/');
  if (!isIP(network) || bits === '') return false;
  const ranges = new BlockList();
  try {
    ranges.addSubnet(network, Number(bits), family(network));
  } catch {
    // As in kubectl, an entry that makes no sense covers nothing.
  }
  return ranges.check(address, family(address));
}

function unbracketed(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
