import { hostname, userInfo } from 'node:os';
import type { Order } from '../core/run/request.js';

/** An order in the name of whoever runs this process. */
export function orderFor({ reason }: { reason?: string }): Order {
  return { by: { name: process.env.SLIPWAY_USER || `${userName()}@${hostname()}`, authenticated: false }, reason };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry.
    return process.env.USER ?? 'unknown';
  }
}
