// Each kubeconfig is given to the real kubectl and to Slipway, and the server must see the same caller.
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { frontDoor, PKI } from '../../support/front-door.js';
import { AFAR, startProxy, startSocksProxy } from '../../support/network.js';

const NO_CA = { 'certificate-authority-data': null };
const CLIENT = { 'client-certificate-data': btoa(PKI.client.cert), 'client-key-data': btoa(PKI.client.key) };
const V1 = 'client.authentication.k8s.io/v1';
const bearer = (token: string) => ({ authorization: [`Bearer ${token}`] });

/** A plugin that keeps what it was told, and prints `status`. */
function plugin(door, status: object, settings = {}, print = JSON.stringify) {
  const exec = { apiVersion: V1, command: './bin/login', interactiveMode: 'IfAvailable', ...settings };
  door.write('bin/answer', print({ apiVersion: exec.apiVersion, kind: 'ExecCredential', status }));
  const told = 'printf %s "$KUBERNETES_EXEC_INFO" > info; printf "%s\\n" "$GREETING" "$@" > told';
  door.write('bin/login', `#!/bin/sh\ncd "$(dirname "$0")"\n${told}\ncat answer\n`);
  return { exec };
}

async function expectAlike(door, seen: object) {
  const byKubectl = await door.kubectl();
  expect(await door.slipway()).toEqual(byKubectl);
  expect(byKubectl).toMatchObject(seen);
}

describe('a cluster', () => {
  it.each([
    ['only the intermediate authority', () => ({ 'certificate-authority-data': btoa(PKI.intermediate.cert) })],
    ["only the server's own certificate", () => ({ 'certificate-authority-data': btoa(PKI.local.cert) })],
    ['a bundle of authorities', () => ({ 'certificate-authority-data': btoa(PKI.stranger.cert + PKI.root.cert) })],
    [
      'an authority in a file beside it',
      (door) => door.write('pki/ca', PKI.root.cert) && { ...NO_CA, 'certificate-authority': 'pki/ca' },
    ],
    [
      'an authority that the system trusts',
      (door) => Object.assign(door.env, { SSL_CERT_FILE: door.write('ca', PKI.root.cert) }) && NO_CA,
    ],
    ['insecure-skip-tls-verify: yes', () => ({ ...NO_CA, 'insecure-skip-tls-verify': 'yes' })],
    ['a path in its address', ({ port }) => ({ server: `https://127.0.0.1:${port}/k8s/clusters/c-1/` })],
    ['tls-server-name', ({ port }) => ({ server: `https://${AFAR}:${port}`, 'tls-server-name': 'localhost' })],
    ['disable-compression', () => ({ 'disable-compression': true })],
    ['empty fields', () => ({ 'certificate-authority': '', 'proxy-url': '', 'tls-server-name': '', extensions: null })],
  ])('connects with %s', async (_, cluster) => {
    const door = await frontDoor();
    door.configure(cluster(door));
    await expectAlike(door, bearer('static'));
  });

  it.each(['http://', ''])('gets no token in the clear, at %s127.0.0.1', async (scheme) => {
    const door = await frontDoor();
    door.configure({ ...NO_CA, server: `${scheme}127.0.0.1:${door.plainPort}` });
    await expectAlike(door, { path: '/version' });
    expect(await door.slipway()).not.toHaveProperty('authorization');
  });

  it('gets the login that its address holds', async () => {
    const door = await frontDoor();
    door.configure({ server: `https://ada:p%40ss@127.0.0.1:${door.port}` });
    await expectAlike(door, { authorization: [`Basic ${btoa('ada:p@ss')}`] });
  });

  it.each([
    ['another authority', () => ({ 'certificate-authority-data': btoa(PKI.stranger.cert) })],
    ['no authority', () => NO_CA],
    ['another name', () => ({ 'tls-server-name': 'other.invalid' })],
    ['another address', ({ port }) => ({ server: `https://${AFAR}:${port}` })],
  ])('is refused with %s', async (_, cluster) => {
    const door = await frontDoor();
    door.configure(cluster(door));
    await expect(door.kubectl()).rejects.toThrow(/certificate/);
    await expect(door.slipway()).rejects.toThrow(/certificate/);
  });
});

describe('a user', () => {
  const keys = { clientCertificateData: PKI.client.cert, clientKeyData: PKI.client.key };
  it.each([
    ['a token file', (door) => door.write('t', 'filed\r\n') && { tokenFile: 't' }, bearer('filed')],
    [
      'a token file and a token',
      (door) => door.write('t', 'filed') && { tokenFile: 't', token: 'static' },
      bearer('filed'),
    ],
    ['a missing token file and a token', () => ({ tokenFile: 't', token: 'static' }), bearer('static')],
    ['a password', () => ({ username: 'ada', password: 'a:b' }), { authorization: [`Basic ${btoa('ada:a:b')}`] }],
    ['a certificate', () => CLIENT, { certificate: 'ada' }],
    ['a certificate and a token', () => ({ ...CLIENT, token: 'static' }), { certificate: 'ada', ...bearer('static') }],
    [
      'a certificate in files',
      (door) =>
        door.write('c', PKI.client.cert) &&
        door.write('k', PKI.client.key) && { 'client-certificate': 'c', 'client-key': 'k' },
      { certificate: 'ada' },
    ],
    [
      'somebody to act as',
      () => ({
        token: 't',
        as: 'Łucja',
        'as-uid': '7',
        'as-groups': ['a', 'b'],
        'as-user-extra': { 'acme.invalid/why': ['one', 'two'] },
      }),
      {
        'impersonate-user': ['Łucja'],
        'impersonate-group': ['a', 'b'],
        'impersonate-extra-acme.invalid%2fwhy': ['one', 'two'],
      },
    ],
    ["a plugin's token", (door) => plugin(door, { token: 'new', expirationTimestamp: null }), bearer('new')],
    ["a plugin's certificate", (door) => plugin(door, keys), { certificate: 'ada' }],
    ['a plugin that prints YAML', (door) => plugin(door, { token: 'new' }, {}, stringify), bearer('new')],
    [
      'a v1beta1 plugin',
      (door) => plugin(door, { token: 'new' }, { apiVersion: `${V1}beta1`, interactiveMode: null, env: null }),
      bearer('new'),
    ],
    ['a plugin and a token', (door) => ({ ...plugin(door, { token: 'new' }), token: 'static' }), bearer('static')],
    [
      'a plugin and a certificate',
      (door) => ({ ...plugin(door, { token: 'new' }), ...CLIENT }),
      { certificate: 'ada' },
    ],
  ])('is the same with %s', async (_, user, seen) => {
    const door = await frontDoor();
    door.configure({}, user(door));
    await expectAlike(door, seen);
  });

  it('has a plugin that is told the same', async () => {
    const door = await frontDoor();
    const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'prod' } }];
    const settings = { provideClusterInfo: true, args: ['a b', ''], env: [{ name: 'GREETING', value: 'hi' }] };
    door.configure(
      { extensions, 'tls-server-name': 'localhost', 'disable-compression': true },
      plugin(door, { token: 'new' }, settings),
    );
    const told = () => {
      const read = (name: string) => readFileSync(join(door.folder, 'bin', name), 'utf8');
      return [JSON.parse(read('info')), ...read('told').split('\n')];
    };
    await door.kubectl();
    const byKubectl = told();
    await door.slipway();
    expect(told()).toEqual(byKubectl);
    expect(byKubectl).toMatchObject([{ spec: { cluster: { config: { audience: 'prod' } } } }, 'hi', 'a b', '', '']);
  });

  it('is refused when the plugin hands out nothing', async () => {
    const door = await frontDoor();
    door.configure({}, plugin(door, {}));
    await expect(door.kubectl()).rejects.toThrow(/didn't return a token/);
    await expect(door.slipway()).rejects.toThrow('printed no ExecCredential');
  });
});

describe('a file', () => {
  const spare = (config) => ({
    ...config,
    clusters: [{ name: 'bare' }, ...config.clusters],
    users: [{ name: 'bare', user: null }, ...config.users],
    contexts: [{ name: 'bare' }, ...config.contexts],
  });
  it.each([
    ['as JSON with tabs', (config) => JSON.stringify(config, null, '\t')],
    ['with a byte order mark and CRLF', (config) => `\uFEFF${stringify(config).replaceAll('\n', '\r\n')}`],
    ['as UTF-16', (config) => Buffer.from(`\uFEFF${stringify(config)}`, 'utf16le')],
    ['between document markers', (config) => `---\n${stringify(config)}---\n`],
    ['with unfinished entries', (config) => stringify(spare(config))],
    [
      'with a merge',
      ({ users, ...config }) =>
        `${stringify(config)}users:\n- {name: a, user: &a {token: static}}\n- {name: u, user: {<<: *a}}`,
    ],
  ])('is read %s', async (_, save) => {
    const door = await frontDoor();
    door.write('config', save(door.config()));
    await expectAlike(door, bearer('static'));
  });

  it('is merged with others, the first to define a name winning', async () => {
    const door = await frontDoor();
    const first = door.write('one/config', stringify({ ...door.config(), users: null }));
    const second = {
      ...door.config({ server: 'https://127.0.0.1:1' }, { tokenFile: 't' }),
      'current-context': 'other',
    };
    door.write('two/t', 'filed');
    door.env.KUBECONFIG = ['', join(door.folder, 'missing'), first, door.write('two/config', stringify(second))].join(
      delimiter,
    );
    await expectAlike(door, bearer('filed'));
  });
});

describe('a proxy', () => {
  async function expectRoute(door, proxy, isProxied: boolean) {
    for (const client of [door.kubectl, door.slipway]) {
      await client();
      expect(proxy.asked.splice(0).length > 0).toBe(isProxied);
    }
  }

  it.each([
    ['HTTPS_PROXY', AFAR, '', true],
    ['https_proxy', 'api.corp.invalid', 'rp.invalid,.api.corp.invalid', true],
    ['HTTPS_PROXY', '[fd00::1]', '', true],
    ['HTTPS_PROXY', AFAR, `${AFAR}:1,10.0.0.0/8`, true],
    ['HTTPS_PROXY', AFAR, 'other.invalid, 0.0.0.0/8', false],
    ['HTTP_PROXY', AFAR, '', false],
    ['ALL_PROXY', AFAR, '', false],
    ['HTTPS_PROXY', '127.0.0.1', '', false],
  ])('in %s, for %s with NO_PROXY="%s", is used: %s', async (variable, host, NO_PROXY, isProxied) => {
    const door = await frontDoor(host === '127.0.0.1' ? PKI.local : PKI.afar);
    const proxy = await startProxy();
    door.configure({ server: `https://${host}:${door.port}` });
    Object.assign(door.env, { [variable]: proxy.host, NO_PROXY });
    await expectRoute(door, proxy, isProxied);
  });

  it.each([
    ['http://ada:p%40ss@', () => startProxy({ login: 'ada:p@ss' })],
    ['https://', () => startProxy({ tls: { ...PKI.local, cert: PKI.local.cert + PKI.intermediate.cert } })],
    ['socks5://', startSocksProxy],
  ])('in proxy-url as %s outranks NO_PROXY', async (start, serve) => {
    const [door, proxy] = [await frontDoor(PKI.afar), await serve()];
    door.configure({ server: `https://api.corp.invalid:${door.port}`, 'proxy-url': start + proxy.host });
    door.env.NO_PROXY = '*';
    await expectRoute(door, proxy, true);
  });

  it("does not make its own name good for the server's", async () => {
    const [door, proxy] = [await frontDoor(PKI.local), await startProxy()];
    door.configure({ server: `https://${AFAR}:${door.port}`, 'proxy-url': `http://${proxy.host}` });
    await expect(door.kubectl()).rejects.toThrow(/certificate/);
    await expect(door.slipway()).rejects.toThrow(/certificate/);
  });
});
