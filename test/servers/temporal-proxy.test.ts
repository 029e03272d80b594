import { connect } from 'node:net';
import { createServer } from 'node:tls';
import { NativeConnection } from '@temporalio/worker';
import { afterEach, expect, it, onTestFinished, vi } from 'vitest';
import { answers, connectClient, outsideTemporal } from '../../worker/connection.js';
import { PKI } from '../support/front-door.js';
import { open, startProxy } from '../support/network.js';
import { useTemporal } from '../support/temporal.js';

const temporal = useTemporal();
const portOf = () => Number(temporal.address.split(':')[1]);
afterEach(() => void vi.unstubAllEnvs());

/** Connects as a command does and then as its worker, and returns what each asked of the proxy. */
async function connectBoth(env: object, proxy: { asked: string[] }) {
  const settings = outsideTemporal({ TEMPORAL_CONFIG_FILE: '/nonexistent.toml', ...env });
  const client = await connectClient(settings);
  onTestFinished(() => client.connection.close());
  expect(await answers(client)).toBe(true);
  const byClient = proxy.asked.splice(0);
  await (await NativeConnection.connect(settings.connection)).close();
  return [byClient, proxy.asked];
}

it('takes both the client and the worker through the proxy, with its password', async () => {
  const proxy = await startProxy({ login: 'ada:p@ss' });
  const address = `temporal.invalid:${portOf()}`;
  const env = { TEMPORAL_ADDRESS: address, HTTPS_PROXY: `http://ada:p%40ss@${proxy.host}` };
  expect(await connectBoth(env, proxy)).toEqual([[address], [address]]);
});

it("checks the server's certificate, and not the proxy's name, at the end of the tunnel", async () => {
  const tls = { ...PKI.afar, cert: PKI.afar.cert + PKI.intermediate.cert, ALPNProtocols: ['h2'] };
  const front = createServer(tls, (socket) => {
    const upstream = connect(portOf(), '127.0.0.1').on('error', () => {});
    socket
      .on('error', () => {})
      .pipe(upstream)
      .pipe(socket);
  });
  const [proxy, address] = [await startProxy(), `api.corp.invalid:${await open(front)}`];
  const env = { TEMPORAL_ADDRESS: address, TEMPORAL_TLS_SERVER_CA_CERT_DATA: PKI.root.cert, https_proxy: proxy.host };
  expect(await connectBoth(env, proxy)).toEqual([[address], [address]]);
});

it('takes neither through a proxy to loopback, whichever variable names it', async () => {
  const proxy = await startProxy({ answer: 502 });
  for (const name of ['HTTPS_PROXY', 'https_proxy', 'http_proxy', 'grpc_proxy'])
    vi.stubEnv(name, `http://${proxy.host}`);
  expect(await connectBoth({ TEMPORAL_ADDRESS: temporal.address }, proxy)).toEqual([[], []]);
});

it('names a proxy that Temporal cannot use', () => {
  const env = { TEMPORAL_ADDRESS: 'temporal.invalid', HTTPS_PROXY: 'socks5://127.0.0.1:1' };
  expect(() => outsideTemporal(env)).toThrow('add temporal.invalid to NO_PROXY');
  expect(outsideTemporal({ ...env, NO_PROXY: 'invalid:7233' }).connection.proxy).toBeUndefined();
});
