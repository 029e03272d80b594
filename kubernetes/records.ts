// A node's mark and its place in the ledger each stand in for the other, since somebody may delete either.
import { impliedPlace, type Ledger, placeOf, spareCopyOf } from '../core/ledger.js';
import type { Mark } from '../core/mark.js';
import type { Node } from '../core/objects/kinds.js';
import { isTemporary } from '../core/objects/nodes.js';
import { nameOf } from '../core/objects/pods.js';
import type { KubeApi } from './api/client.js';
import type { LedgerStore } from './ledger-store.js';

export interface Records {
  api: KubeApi;
  ledger: LedgerStore;
}

/** A ConfigMap holds 1 MiB, and what must be in the ledger comes before spare copies. */
const ROOM_FOR_COPIES = 256 * 1024;

/** The mark that this node had until somebody deleted it. */
export async function findLostMark({ ledger }: Records, node: Node): Promise<Mark | undefined> {
  const place = placeOf(await ledger.read(), nameOf(node));
  const copy = place?.machine.uid === node.metadata.uid ? (place.mark ?? place.rebooting) : undefined;
  return copy && { ...copy, owner: place?.owner ?? copy.owner };
}

/** Copies the mark to the node's place, and makes that place anew if the ledger has lost it. */
export async function keepCopy({ ledger }: Records, node: Node, mark: Mark): Promise<void> {
  if (!isTemporary(node)) await ledger.update((draft) => copyInto(draft, node, mark));
}

function copyInto(ledger: Ledger, node: Node, mark: Mark): void {
  if (!placeOf(ledger, nameOf(node)) && !ledger.retired.includes(mark.owner.id))
    ledger.places[nameOf(node)] = impliedPlace(node, mark);
  const place = placeOf(ledger, nameOf(node));
  if (place?.owner.id !== mark.owner.id) return;
  place.mark = spareCopyOf(mark);
  if (JSON.stringify(ledger).length > ROOM_FOR_COPIES) place.mark = undefined;
}
