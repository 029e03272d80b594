import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LOOPBACK } from '../worker/programs/ports.js';

/** Opens a server on a free loopback port, and returns the port. */
export async function listen(server: Server): Promise<number> {
  // Closing an idle connection races with the client's next request, which would fail for no simulated reason.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

export function shut(server: Server): void {
  server.close();
  server.closeAllConnections();
}
