import { expect, it, onTestFinished } from 'vitest';
import { serveEndpoints } from '../../../worker/endpoints.js';

const notStarted = () => undefined;

it('is alive but not ready before the worker has started, and keeps its port to itself', async () => {
  const { port, close } = await serveEndpoints('127.0.0.1:0', notStarted);
  onTestFinished(close);
  const statusOf = async (path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;

  expect(await Promise.all(['/livez', '/readyz', '/metrics', '/'].map(statusOf))).toEqual([200, 503, 503, 404]);
  await expect(serveEndpoints(`127.0.0.1:${port}`, notStarted)).rejects.toThrow(/EADDRINUSE.*Choose another/);
});

it.each(['9464', 'localhost', '127.0.0.1:70000'])('refuses the address %s', async (address) => {
  await expect(serveEndpoints(address, notStarted)).rejects.toThrow('is not an address');
});
