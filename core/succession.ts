// What is stored about a machine that was added, and about the removal of the one that it succeeds.
import * as z from 'zod';
import { type Millis, SECOND } from './duration.js';
import type { Node } from './objects/kinds.js';
import { isReady } from './objects/nodes.js';
import { stored } from './stored.js';
import type { Boot } from './versions.js';

export const addedSchema = stored({
  requestedAt: z.string(),
  prepared: z.string(),
  name: z.string().optional(),
  uid: z.string().optional(),
  providerId: z.string().optional(),
  removed: z.boolean().optional(),
});

/** Written before each request to remove a replaced node's machine. With neither answer, its worker may have died. */
export type Removal = z.infer<typeof removalSchema>;
export const removalSchema = stored({
  askedAt: z.string(),
  wasReady: z.boolean(),
  accepted: z.boolean().optional(),
  /** The error after which the request may have had its effect all the same. */
  doubt: z.string().optional(),
  /** The machine was already on its way out, so nothing lowered the size of its group. */
  forestalled: z.boolean().optional(),
});

export interface Successor {
  name: string;
  uid: string;
  boot?: Boot;
}

/** `unknown`: it is still there, and the platform is too busy to say whether it is removing it. */
export type MachineState = 'present' | 'leaving' | 'gone' | 'unknown';

/** A cloud's lists show a request only after a while. */
const LISTS_LAG = 30 * SECOND;

/**
 * For a provider that cannot be asked: what the Node shows of its machine. `bearer` is whichever Node has the name now.
 * A request that failed proves nothing by what it has half done.
 */
export function stateByNode(removal: Removal, uid: string, bearer: Node | undefined): MachineState {
  if (bearer && bearer.metadata.uid !== uid) return 'gone';
  if (removal.doubt !== undefined) return 'present';
  const hasFallenSilent = bearer && !isReady(bearer) && (removal.wasReady || removal.accepted);
  return !bearer || hasFallenSilent ? 'gone' : 'present';
}

/** For how long after a request its effect may be yet to show. */
export function timeToShow({ accepted, doubt }: Partial<Removal>, timeout: Millis, longestCall: Millis = 0): Millis {
  if (accepted) return timeout;
  return Math.min(LISTS_LAG + (doubt === undefined ? longestCall : 0), timeout / 3);
}
