// The proxy settings of a worker's environment, which the clouds' SDKs do not read from anywhere but the process's.
import { UsageError } from '../core/errors.js';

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
