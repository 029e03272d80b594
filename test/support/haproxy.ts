import { createServer, type ServerResponse } from 'node:http';
import { onTestFinished } from 'vitest';
import { type Backends, startHaproxy } from '../../sandbox/haproxy/index.js';
import { listen, shut } from '../../sandbox/loopback.js';
import { eventually } from './eventually.js';

export const CHECK = 'check inter 100ms rise 2 fall 2';

/** The real HAProxy, stopped after the test. */
export async function useHaproxy(backends: Backends) {
  const haproxy = await startHaproxy(backends);
  onTestFinished(haproxy.stop);
  const status = async (server: string) => (await haproxy.stat(server)).status;
  const reaches = (server: string, wanted: string) =>
    eventually(async () => (await status(server)) === wanted, { what: `${server} to be ${wanted}` });
  return { ...haproxy, status, reaches };
}

/** A web server that keeps requests for `/slow` open until `finish`, and fails its checks while it is `sick`. */
export async function startOrigin() {
  const open: ServerResponse[] = [];
  const origin = {
    address: '',
    sick: false,
    busy: () => eventually(() => open.length > 0),
    finish: () => open.splice(0).map((response) => response.end()),
  };
  const server = createServer((request, response) => {
    if (request.url === '/slow') open.push(response);
    else response.writeHead(origin.sick ? 503 : 200).end();
  });
  origin.address = `127.0.0.1:${await listen(server)}`;
  onTestFinished(() => shut(server));
  return origin;
}
