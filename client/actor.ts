import { hostname, userInfo } from 'node:os';
import type { Actor } from '../core/run/request.js';

/** Whoever runs this process, unless a name is given. */
export function localActor(name = process.env.SLIPWAY_USER): Actor {
  return { name: name || `${userName()}@${hostname()}`, authenticated: false };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user often has no entry.
    return process.env.USER ?? 'unknown';
  }
}
