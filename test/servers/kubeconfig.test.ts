import { once } from 'node:events';
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { KubeApi } from '../../kubernetes/api/client.js';
import { loadAccess } from '../../kubernetes/api/kubeconfig.js';
import { findProgram } from '../../worker/programs/find.js';
import { useCluster } from '../support/cluster.js';

const cluster = useCluster({ resetEach: false });

/** Files in a scratch folder, and a client for a kubeconfig that is spread over the first two. */
function setUp(user: object, clusterExtras: object = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = (name: string, content: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
    chmodSync(join(folder, name), 0o700);
    return join(folder, name);
  };
  const { server, ca = '', user: real } = loadAccess({ kubeconfig: cluster.kubeconfig });
  write('one/pki/ca.pem', ca);
  const first = {
    'current-context': 'main',
    clusters: [{ name: 'c', cluster: { server, 'certificate-authority': 'pki/ca.pem', ...clusterExtras } }],
    users: null,
  };
  const second = {
    'current-context': 'ignored',
    clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
    contexts: [{ name: 'main', context: { cluster: 'c', user: 'u' } }],
    users: [{ name: 'u', user: { ...user, ...('token' in user && { token: real.token }) } }],
  };
  const files = [
    join(folder, 'missing'),
    write('one/config', stringify(first)),
    write('two/config', stringify(second)),
  ];
  const env = { KUBECONFIG: files.join(delimiter) };
  const open = () => {
    const api = new KubeApi(loadAccess({}, env));
    onTestFinished(() => api.close());
    return api;
  };
  return { folder, write, open, env, token: real.token ?? '', server };
}

const NAMESPACE = '/api/v1/namespaces/default';
const EXEC = { apiVersion: 'client.authentication.k8s.io/v1', command: './bin/login', provideClusterInfo: true };

function plugin(status: string) {
  return `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$(dirname "$0")/calls"\necho '{"status":'${status}'}'\n`;
}

it('merges several files with the first to define a name winning, and reads paths relative to each', async () => {
  const { write, open, token } = setUp({ tokenFile: 'token' });
  write('two/token', 'stale');
  const api = open();
  await expect(api.get(NAMESPACE)).rejects.toMatchObject({ code: 401 });

  write('two/token', `${token}\n`);
  expect(await api.get(NAMESPACE)).toMatchObject({ metadata: { name: 'default' } });
});

it('runs an exec plugin once for concurrent requests, tells it the cluster, and again when its token expires', async () => {
  const { folder, write, open, token, server } = setUp({ exec: EXEC });
  const calls = () => readFileSync(join(folder, 'two/bin/calls'), 'utf8').trim().split('\n');
  write('two/bin/login', plugin(`'{"token":"${token}","expirationTimestamp":"2020-01-01T00:00:00Z"}'`));
  const api = open();

  await Promise.all([1, 2, 3].map(() => api.get(NAMESPACE)));
  expect(calls().map((info) => JSON.parse(info).spec)).toMatchObject([{ interactive: false, cluster: { server } }]);

  write('two/bin/login', plugin(`'{"token":"${token}"}'`));
  for (const _ of [1, 2]) await api.get(NAMESPACE);
  expect(calls()).toHaveLength(2);
});

it('names a plugin that is missing or fails, without its output', async () => {
  const { write, open } = setUp({ exec: { ...EXEC, installHint: 'Get it from IT.' } });
  await expect(open().get(NAMESPACE)).rejects.toThrow(/login is not installed. Get it from IT/);

  write('two/bin/login', '#!/bin/sh\necho half-a-secret\nexit 3\n');
  await expect(open().get(NAMESPACE)).rejects.toThrow(/^(?!.*secret).*exited with 3/);
});

it('goes through proxy-url, and keeps its connection', async () => {
  const tunnels: string[] = [];
  const proxy = createServer().on('connect', ({ url = '' }, client) => {
    tunnels.push(url);
    const upstream = connect(Number(url.split(':')[1]), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      upstream.pipe(client).pipe(upstream);
    });
    for (const socket of [client, upstream]) socket.on('error', () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const { open, server } = setUp(
    { token: true },
    { 'proxy-url': `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` },
  );
  const api = open();

  for (const _ of [1, 2, 3]) await api.get(NAMESPACE);

  expect(tunnels).toEqual([new URL(server).host]);
});

it('suggests a context for a typo, and never falls back to a default address', () => {
  const { env, folder } = setUp({ token: true });
  expect(() => loadAccess({ context: 'mian' }, env)).toThrow('Did you mean "main"?');
  expect(() => loadAccess({}, { HOME: folder })).toThrow('No Kubernetes context is set');
});

it('acts as the user that the API server takes kubectl for', async () => {
  const as = { as: 'ada', 'as-uid': '7', 'as-groups': ['ops'], 'as-user-extra': { 'acme.invalid/why': ['patching'] } };
  const { open, env, folder } = setUp({ token: true, ...as });
  const kubectl = execa(await findProgram('kubectl'), ['auth', 'whoami', '-o', 'json'], {
    env: { ...env, HOME: folder },
  });
  const { status } = JSON.parse((await kubectl).stdout);

  expect(await open().create('/apis/authentication.k8s.io/v1/selfsubjectreviews', {})).toMatchObject({ status });
  expect(status.userInfo).toMatchObject({ username: 'ada', uid: '7', extra: as['as-user-extra'] });
});
