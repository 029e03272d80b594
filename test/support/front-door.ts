// A stand-in for an API server that notes who each caller claims to be, so that kubectl and Slipway can be compared.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { KubeApi } from '../../kubernetes/api/client.js';
import { loadAccess } from '../../kubernetes/api/kubeconfig.js';
import { findProgram } from '../../worker/programs/find.js';
import { AFAR, certify, open } from './network.js';

const root = await certify('root');
const intermediate = await certify('intermediate', root);
export const PKI = {
  root,
  intermediate,
  stranger: await certify('stranger'),
  local: await certify('local', intermediate, ['127.0.0.1', 'localhost']),
  afar: await certify('afar', intermediate, [AFAR, 'api.corp.invalid', 'fd00::1']),
  client: await certify('ada', root, []),
};

export async function frontDoor(identity = PKI.local) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: 0o700 });
    return join(folder, name);
  };

  const visits: object[] = [];
  const note = ({ url, headersDistinct, socket }, response) => {
    const headers = Object.entries(headersDistinct)
      .filter(([name]) => /^(authorization|impersonate-|accept-encoding)/.test(name))
      .map(([name, values]) => [name, values.map((value) => Buffer.from(value, 'latin1').toString())]);
    const certificate = socket.getPeerCertificate?.().subject?.CN;
    visits.push({ path: url.split('?')[0], certificate, ...Object.fromEntries(headers) });
    response.setHeader('content-type', 'application/json').end('{"major":"1","minor":"34","gitVersion":"v1.34.3"}');
  };
  const tls = { ...identity, cert: identity.cert + intermediate.cert, requestCert: true, rejectUnauthorized: false };
  const port = await open(createServer(tls, note));
  const plainPort = await open(createPlainServer(note));

  const env: Record<string, string> = { HOME: folder, PATH: process.env.PATH, KUBECONFIG: join(folder, 'config') };
  const config = (cluster = {}, user = { token: 'static' }) => ({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'main',
    contexts: [{ name: 'main', context: { cluster: 'c', user: 'u' } }],
    clusters: [
      {
        name: 'c',
        cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': btoa(root.cert), ...cluster },
      },
    ],
    users: [{ name: 'u', user }],
  });
  const connect = () => {
    const api = new KubeApi(loadAccess({}, env));
    onTestFinished(() => api.close());
    return api;
  };
  return {
    ...{ folder, write, port, plainPort, env, config, connect },
    configure: (cluster?: object, user?: object) => write('config', stringify(config(cluster, user))),
    /** Each of these gives what the server saw, or throws. */
    kubectl: async () => {
      await execa(await findProgram('kubectl'), ['version'], { env, extendEnv: false, stdin: 'ignore' });
      return visits.splice(0).at(-1);
    },
    slipway: async () => {
      await connect().get('/version');
      return visits.splice(0).at(-1);
    },
  };
}
