import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { frontDoor, PKI } from '../../support/front-door.js';
import { open } from '../../support/network.js';

const part = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');
const jwt = (sub: string, seconds: number) =>
  `${part({ alg: 'none' })}.${part({ sub, exp: Math.round(Date.now() / 1000) + seconds })}.unsigned`;
const subjectOf = ({ authorization }) => JSON.parse(atob(authorization[0].split('.')[1])).sub;

/** A provider whose refresh tokens are good for one use, and a user of it. */
async function scene(settings: object, { lifetime = 3600, clientIn = 'header' } = {}) {
  const door = await frontDoor();
  const provider = { renewals: 0 };
  const server = createServer(PKI.local, async (request, response) => {
    response.setHeader('content-type', 'application/json');
    if (request.method === 'GET') return response.end(JSON.stringify({ token_endpoint: `${issuer}token` }));
    const form = new URLSearchParams(await text(request));
    const isClient =
      clientIn === 'header'
        ? request.headers.authorization === `Basic ${btoa('cli:s%26cret')}`
        : form.get('client_id') === 'cli' && form.get('client_secret') === 's&cret';
    if (!isClient || form.get('refresh_token') !== `refresh-${provider.renewals}`)
      return response.writeHead(400).end(`{"error":"${form}"}`);
    const count = ++provider.renewals;
    return response.end(
      JSON.stringify({
        access_token: 'a',
        id_token: jwt(`renewed-${count}`, lifetime),
        refresh_token: `refresh-${count}`,
      }),
    );
  });
  const issuer = `https://127.0.0.1:${await open(server)}/`;
  const config = {
    ...{ 'idp-issuer-url': issuer, 'idp-certificate-authority-data': btoa(PKI.intermediate.cert) },
    ...{ 'client-id': 'cli', 'client-secret': 's&cret', 'refresh-token': 'refresh-0', ...settings },
  };
  return { door, provider, path: door.configure({}, { 'auth-provider': { name: 'oidc', config } }) };
}

it('uses an ID token that is still good, as kubectl does', async () => {
  const { door, provider } = await scene({ 'id-token': jwt('stored', 3600) });
  expect([await door.kubectl(), await door.slipway()].map(subjectOf)).toEqual(['stored', 'stored']);
  expect(provider.renewals).toBe(0);
});

it.each([
  ['has expired', { 'id-token': jwt('stored', -5) }, 'header'],
  ['is missing, at a provider that wants the client in the form', {}, 'form'],
])('renews an ID token that %s, and leaves it for kubectl', async (_, settings, clientIn) => {
  const { door, provider, path } = await scene(settings, { clientIn });
  door.write('config', `# Mine\n${readFileSync(path)}`);
  expect([await door.slipway(), await door.kubectl()].map(subjectOf)).toEqual(['renewed-1', 'renewed-1']);
  expect(provider.renewals).toBe(1);
  expect(readFileSync(path, 'utf8')).toMatch(/^# Mine\n/);
});

it('takes turns with kubectl at a refresh token that is good for one use', async () => {
  const { door, provider } = await scene({}, { lifetime: 1 });
  const api = door.connect();
  await api.get('/version');
  await door.kubectl();
  const before = provider.renewals;
  await api.get('/version');
  expect([before > 1, provider.renewals]).toEqual([true, before + 1]);
});

it('renews once for clusters that share a user', async () => {
  const { door, provider } = await scene({});
  await Promise.all([1, 2, 3].map(() => door.connect().get('/version')));
  expect(provider.renewals).toBe(1);
});

it.each([
  ['the identity provider answered 400', { 'refresh-token': 'secret' }],
  ['it has no refresh-token', { 'id-token': jwt('stored', -5), 'refresh-token': '' }],
  ['no ID token could be read', { 'id-token': `${btoa('secret')}.${btoa('secret')}.x` }],
])('says that %s, quotes no secret, and leaves the file alone', async (cause, settings) => {
  const { door, path } = await scene(settings);
  const before = readFileSync(path, 'utf8');
  await expect(door.slipway()).rejects.toThrow(`The OIDC token in ${path} cannot be renewed (${cause}). Log in again`);
  expect(readFileSync(path, 'utf8')).toBe(before);
});

it('refuses the auth-providers that kubectl has dropped', async () => {
  const door = await frontDoor();
  door.configure({}, { 'auth-provider': { name: 'gcp' } });
  await expect(door.kubectl()).rejects.toThrow(/has been removed/);
  await expect(door.slipway()).rejects.toThrow('dropped the auth-provider "gcp"');
});

it('leaves a kubeconfig that was JSON as JSON', async () => {
  const { door, path } = await scene({ 'id-token': jwt('stored', -5) });
  door.write('config', JSON.stringify(parse(readFileSync(path, 'utf8')), null, 2));
  await door.slipway();
  expect(JSON.parse(readFileSync(path, 'utf8')).users[0].user['auth-provider'].config['refresh-token']).toBe(
    'refresh-1',
  );
});
