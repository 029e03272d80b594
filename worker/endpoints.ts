// What a worker tells Kubernetes and Prometheus over HTTP. Nothing here can change anything.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UsageError } from '../core/errors.js';

export interface Observed {
  /** Why the worker can take no work just now, if so. */
  obstacle(): Promise<string | undefined>;
  /** In Prometheus' text format. */
  metrics(): Promise<string>;
}

export interface Endpoints {
  port: number;
  close(): void;
}

type Reply = [status: number, text: string];

/** `observed` gives nothing until the worker has started. */
export async function serveEndpoints(address: string, observed: () => Observed | undefined): Promise<Endpoints> {
  const server = createServer(async (request, response) => {
    const path = request.url?.split('?')[0];
    const [status, text] = await replyTo(path, observed()).catch((): Reply => [500, 'failed\n']);
    response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text);
  });
  await once(server.listen(parseAddress(address)), 'listening').catch((error) => {
    throw new UsageError(`Cannot listen on ${address} (${messageOf(error)}). Choose another SLIPWAY_LISTEN.`);
  });
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}

async function replyTo(path: string | undefined, worker: Observed | undefined): Promise<Reply> {
  // A restart mends neither Temporal nor a cluster, and a worker that has failed exits by itself.
  if (path === '/livez') return [200, 'ok\n'];
  if (path !== '/readyz' && path !== '/metrics') return [404, 'There are /livez, /readyz and /metrics.\n'];
  if (!worker) return [503, 'starting\n'];
  if (path === '/metrics') return [200, await worker.metrics()];
  const obstacle = await worker.obstacle();
  return obstacle ? [503, `${obstacle}\n`] : [200, 'ok\n'];
}

function parseAddress(address: string): { host?: string; port: number } {
  const [, ipv6, host, port] = /^(?:\[(.+)\]|([^:]*)):(\d+)$/.exec(address) ?? [];
  if (Number(port) <= 65_535) return { host: ipv6 ?? (host || undefined), port: Number(port) };
  throw new UsageError(
    `SLIPWAY_LISTEN: "${address}" is not an address. Write it like 127.0.0.1:9464, or :9464 for every interface.`,
  );
}
