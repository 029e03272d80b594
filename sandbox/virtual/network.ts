// One bridge for the guests, with no route out.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { networkInterfaces } from 'node:os';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { UsageError } from '../../core/errors.js';
import { LOOPBACK } from '../../worker/programs/ports.js';

export interface NetworkCard {
  tap: string;
  /** The guest takes the last byte of this for the last byte of its address. */
  mac: string;
  address: string;
}

const BRIDGE = 'guests';
const SUBNET = '10.200.0';

/** A guest gives a root shell to whoever asks, so this refuses a network namespace that has a way in or out. */
export async function createBridge(): Promise<void> {
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
    throw new UsageError('Virtual machines run only in a network namespace of their own. Use npm run test:machines.');
  }
  await execa`ip link add ${BRIDGE} up type bridge`;
  await execa`ip address add ${SUBNET}.1/24 dev ${BRIDGE}`;
}

export async function removeBridge(): Promise<void> {
  await execa`ip link delete ${BRIDGE}`;
}

/** The card of the guest with this index, from 0. QEMU makes its tap device, which goes when QEMU ends. */
export function networkCard(index: number): NetworkCard {
  const host = 16 + index;
  return { tap: `guest${index}`, mac: `52:54:00:00:00:${host.toString(16)}`, address: `${SUBNET}.${host}` };
}

export async function plugIn({ tap }: NetworkCard): Promise<void> {
  await execa`ip link set ${tap} up master ${BRIDGE}`;
}

/** Lets guests reach a port on loopback, at the address that it returns. */
export async function shareWithGuests(port: number): Promise<{ address: string; close(): void }> {
  const server = createServer((guest) => pipeline(guest, connect(port, LOOPBACK), guest, () => {}));
  await once(server.listen(0, `${SUBNET}.1`), 'listening');
  return { address: `${SUBNET}.1:${(server.address() as AddressInfo).port}`, close: () => void server.close() };
}
