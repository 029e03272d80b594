import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { createClient } from '../../../providers/aws/api/clients.js';

/** Notes how each connection begins, and hangs up. */
async function listener() {
  const seen: string[] = [];
  const server = createServer()
    .on('connect', ({ url }, socket) => void (seen.push(`CONNECT ${url}`) && socket.destroy()))
    .on('clientError', (_, socket) => void (seen.push('TLS') && socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { seen, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

it('calls AWS through HTTPS_PROXY, unless NO_PROXY names the host', async () => {
  const [proxy, aws] = [await listener(), await listener()];
  const env = {
    ...{ AWS_ACCESS_KEY_ID: 'sandbox', AWS_SECRET_ACCESS_KEY: 'sandbox' },
    ...{ AWS_ENDPOINT_URL: `https://${aws.host}`, HTTPS_PROXY: proxy.host },
  };
  for (const NO_PROXY of ['', '127.0.0.1']) {
    const client = await createClient('sts', { env: { ...env, NO_PROXY }, region: 'eu-west-1' });
    if ('getCallerIdentity' in client) await expect(client.getCallerIdentity()).rejects.toThrow();
  }
  expect([proxy.seen, aws.seen]).toEqual([[`CONNECT ${aws.host}`], ['TLS']]);
});
