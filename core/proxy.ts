// The proxy settings of a worker's environment.
import { getProxyForUrl } from 'proxy-from-env';
import { UsageError } from './errors.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Like kubectl, this leaves loopback out of a proxy that only the environment names. */
export function proxyForUrl(url: URL): string | undefined {
  return LOOPBACK.test(url.hostname) ? undefined : getProxyForUrl(url.href) || undefined;
}

/** For the clouds' SDKs, which read no environment but the process's own. */
export function proxyOf(env: NodeJS.ProcessEnv): string | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  if (!proxy) return undefined;
  const url = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (/^https?:/.test(url) && URL.canParse(url)) return url;
  throw new UsageError('HTTPS_PROXY is not an http or https address, so no cloud can be reached. Correct or unset it.');
}

export function isExempt(host: string, env: NodeJS.ProcessEnv): boolean {
  const entries = (env.NO_PROXY || env.no_proxy || '').toLowerCase().match(/[^\s,]+/g) ?? [];
  return entries.some((entry) => entry === '*' || `.${host}`.endsWith(entry.replace(/^\*?\.?/, '.')));
}
