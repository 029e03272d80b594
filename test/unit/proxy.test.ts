import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { fetchEndpoint } from '../../activities/checks/endpoint.js';
import { proxyFor } from '../../core/proxy.js';
import { neverAborted } from '../../core/signals.js';
import { createClient } from '../../providers/aws/api/clients.js';
import { downloadRelease } from '../../worker/programs/release.js';
import { AFAR, open, startProxy } from '../support/network.js';

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, '');
});
afterEach(() => void vi.unstubAllEnvs());

describe('the rule', () => {
  it.each([
    ['corp.example', 'corp.example', true],
    ['api.corp.example', 'Corp.Example', true],
    ['mycorp.example', 'corp.example', false],
    ['api.corp.example', '.corp.example', true],
    ['api.corp.example', '*.corp.example', true],
    ['corp.example', '.corp.example', false],
    ['corp.example', 'a, corp.example:443', true],
    ['corp.example:6443', 'corp.example:443', false],
    ['corp.example', 'a,*', true],
    ['corp.example.', ',,', false],
    ['10.1.2.3', '10.0.0.0/8', true],
    ['10.1.2.3', '10.1.2.9/24', true],
    ['11.1.2.3', '10.0.0.0/8', false],
    ['10.1.2.3:6443', '10.1.2.3:6443', true],
    ['10.1.2.3', '2.3', false],
    ['10.1.2.3', '10.0.0.0/99,10.0.0.0/,10.0.0.0/x', false],
    ['[fd00::1]', 'fd00::/8', true],
    ['[fd00::1]', 'fd00:0::1', true],
    ['[fd00::1]:6443', '[fd00::1]:6443', true],
    ['[fd00::1]', '10.0.0.0/8', false],
    ...['localhost', '127.8.9.1', '[::1]', '[::ffff:127.0.0.1]', '169.254.1.1'].map((host) => [host, '', true]),
  ])('for %s with NO_PROXY="%s", goes direct: %s', (host, NO_PROXY, isDirect) => {
    expect(proxyFor(new URL(`https://${host}`), { HTTPS_PROXY: 'proxy:1', NO_PROXY }) === undefined).toBe(isDirect);
  });

  it("takes the scheme's variable, in capitals first, and the process's own last", () => {
    vi.stubEnv('HTTPS_PROXY', 'process:1');
    const chosen = (scheme: string, env: object) => proxyFor(new URL(`${scheme}://a.example`), env)?.hostname;
    expect(chosen('https', { HTTPS_PROXY: 'upper:1', https_proxy: 'lower:1' })).toBe('upper');
    expect(chosen('https', { https_proxy: 'lower:1' })).toBe('lower');
    expect(chosen('https', { HTTP_PROXY: 'plain:1' })).toBe('process');
    expect(chosen('http', { http_proxy: 'plain:1' })).toBe('plain');
    expect(chosen('http', {})).toBeUndefined();
  });

  it('names a variable that holds no proxy, without its value', () => {
    const ask = () => proxyFor(new URL('https://a.example'), { HTTPS_PROXY: 'ftp://ada:secret@b' });
    expect(ask).toThrow(/^HTTPS_PROXY is not(?!.*secret)/);
  });
});

const callers = {
  AWS: async (url: string) => {
    const env = { AWS_ACCESS_KEY_ID: 'sandbox', AWS_SECRET_ACCESS_KEY: 'sandbox', AWS_ENDPOINT_URL: url };
    await (await createClient('sts', { env, region: 'eu-west-1' })).getCallerIdentity();
  },
  'a webhook': (url: string) => fetchEndpoint({ url }, { timeout: 10_000, signal: neverAborted() }),
  'a download': (url: string) => downloadRelease({ url, checksumUrl: url }, join(tmpdir(), 'never-written')),
};

describe.each(Object.entries(callers))('%s', (_, call) => {
  it.each([
    ['https', AFAR, '', true],
    ['http', AFAR, '', true],
    ['https', AFAR, '0.0.0.0/8', false],
    ['http', '127.0.0.1', '', false],
  ])('at %s://%s with NO_PROXY="%s" passes the proxy: %s', async (scheme, host, NO_PROXY, isProxied) => {
    let arrivals = 0;
    const server = createServer((_, response) => response.writeHead(500).end()).on('connection', () => arrivals++);
    const [proxy, target] = [await startProxy(), `${host}:${await open(server)}`];
    vi.stubEnv(`${scheme}_proxy`, proxy.host);
    vi.stubEnv('NO_PROXY', NO_PROXY);
    await call(`${scheme}://${target}`).catch(() => {});
    expect([arrivals, proxy.asked]).toEqual([1, isProxied ? [target] : []]);
  });
});

it('follows a download to where it has moved, by the rule for each place', async () => {
  const sum = createHash('sha256').update('program').digest('hex');
  const port = await open(
    createServer(({ url }, response) => {
      if (url === '/tool') response.writeHead(302, { location: `http://${AFAR}:${port}/moved` });
      response.end(url === '/sum' ? sum : 'program');
    }),
  );
  const [proxy, folder] = [await startProxy(), mkdtempSync(join(tmpdir(), 'slipway-test-'))];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  vi.stubEnv('HTTP_PROXY', proxy.host);
  await downloadRelease(
    { url: `http://127.0.0.1:${port}/tool`, checksumUrl: `http://127.0.0.1:${port}/sum` },
    join(folder, 'tool'),
  );
  expect([readFileSync(join(folder, 'tool'), 'utf8'), proxy.asked]).toEqual(['program', [`${AFAR}:${port}`]]);
});
