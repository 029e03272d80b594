import * as z from 'zod';
import { matching, someOf } from '../../core/fleet/schema/values.js';
import type { BalancerDescriptor } from '../descriptor.js';

const socket = matching(
  /^([^@:]*\/[^:]+|([\w.-]+|\[[\da-fA-F:]+\]):([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))$/,
  'a socket, such as /run/haproxy/admin.sock, ./admin.sock or lb2.example:9999',
);

const settings = z.strictObject({
  type: z.literal('haproxy').describe('HAProxy, through its runtime API.'),
  sockets: someOf(socket).describe('One socket of every instance, at level admin: a path, or HOST:PORT.'),
});

export const haproxy: BalancerDescriptor<z.output<typeof settings>> = {
  settings,
  resolve: (given, paths) => ({
    ...given,
    sockets: given.sockets.map((it) => (it.includes('/') ? paths.file(it) : it)),
  }),
  async load({ sockets }) {
    const { HaproxyInstance } = await import('./index.js');
    return Object.fromEntries(sockets.map((address) => [address, new HaproxyInstance(address)]));
  },
};
