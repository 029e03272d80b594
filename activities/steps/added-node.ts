// The ledger's record of a temporary node, which adding and retiring share.

import { CLOCK_SKEW } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import type { Configured } from '../../core/fleet/configured.js';
import { type AddedNode, placeOf } from '../../core/ledger.js';
import type { Node } from '../../core/objects/kinds.js';
import { SCALE_DOWN_ANNOTATION, TEMPORARY_ANNOTATION } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editNode, setEntry } from '../../kubernetes/marks.js';
import type { Machinery } from '../../providers/machinery.js';
import type { NodeSupply } from '../../providers/provider.js';
import type { ClusterLink } from '../cluster-link.js';
import type { Step } from '../step.js';
import { requirePlace } from './place.js';

export async function supplyFor(link: Machinery & Configured, node: Node): Promise<NodeSupply> {
  const supply = (await link.providerFor(node))?.supply;
  if (supply) return supply;
  throw new PermanentError(
    `${link.name}: its provider cannot add or remove nodes. Set provider.addNode and removeNode.`,
  );
}

export async function readAdded(link: Kube, job: NodeJob): Promise<AddedNode | undefined> {
  return requirePlace(await link.ledger.read(), job).added;
}

/**
 * Adds to the record of this request, or with nothing deletes it. It goes by the request and not by the owner: whoever
 * has taken the node over meanwhile needs the provider's answer too.
 */
export function amendAdded(
  link: Kube,
  job: NodeJob,
  { requestedAt }: AddedNode,
  news: Partial<AddedNode> | undefined,
): Promise<void> {
  return link.ledger.update((ledger) => {
    const place = placeOf(ledger, job.node);
    if (place?.added?.requestedAt === requestedAt) place.added = news && { ...place.added, ...news };
  });
}

/** The temporary node, once it has joined. Its name is then in the ledger. */
export async function findAdded(link: ClusterLink, step: Step, job: NodeJob, like: Node): Promise<Node | undefined> {
  const [ledger, nodes] = await Promise.all([link.ledger.read(), link.view.nodes.items()]);
  const { added } = requirePlace(ledger, job);
  if (!added) return undefined;
  const claimed = Object.values(ledger.places).map((place) => place.added?.name);
  const earliest = Date.parse(added.requestedAt) - CLOCK_SKEW;
  const newcomers = nodes.filter(
    ({ metadata }) => Date.parse(metadata.creationTimestamp) >= earliest && !claimed.includes(metadata.name),
  );
  const node = added.name
    ? nodes.find((candidate) => nameOf(candidate) === added.name && isSameMachine(added, candidate))
    : await (await supplyFor(link, like)).identify(like, added.prepared, newcomers, link.call(step));
  if (node && (node.metadata.uid !== added.uid || node.spec.providerID !== added.providerId))
    await amendAdded(link, job, added, {
      name: nameOf(node),
      uid: node.metadata.uid,
      providerId: node.spec.providerID,
    });
  return node;
}

/** Names follow addresses, and so pass to later machines. Only the first Node to bear the name is surely ours. */
export function isSameMachine({ uid }: AddedNode, { metadata }: Node): boolean {
  return (uid ?? metadata.uid) === metadata.uid;
}

/** A temporary node is in no budget and no rollout, and autoscalers leave it alone. `null` makes it an ordinary one. */
export async function markTemporary(link: Kube, name: string, standsInFor: string | null): Promise<void> {
  await editNode(link, { node: name }, ({ node }) => {
    setEntry(node, 'annotations', TEMPORARY_ANNOTATION, standsInFor);
    setEntry(node, 'annotations', SCALE_DOWN_ANNOTATION, standsInFor && 'true');
  });
}
