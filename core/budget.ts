import type { Policy } from './fleet/model.js';
import { type Ledger, type Place, placeOf } from './ledger.js';
import type { Node } from './objects/kinds.js';
import { isControlPlane, isCordoned, isDeleting, isReady, isTemporary, zoneOf } from './objects/nodes.js';

export interface BudgetView {
  nodes: Node[];
  ledger: Ledger;
  policy: Pick<Policy, 'maxUnavailable' | 'oneZoneAtATime'>;
  /** Whether a run is still at work on the node in this place. */
  isAttended(place: Place): boolean;
}

export interface NoRoom {
  rule: string;
  /** The nodes in the way, each with its cause. */
  holders: string[];
  /** True when nodes that nobody is working on are enough to keep it shut. */
  stuck: boolean;
}

interface Outage {
  node: Node;
  cause: string;
  attended: boolean;
  ours: boolean;
}

export function budgetSize(maxUnavailable: Policy['maxUnavailable'], nodes: Node[]): number {
  if (typeof maxUnavailable === 'number') return maxUnavailable;
  const permanent = nodes.filter((node) => !isTemporary(node)).length;
  return Math.max(1, Math.floor((permanent * Number.parseFloat(maxUnavailable)) / 100));
}

/** What keeps this node from taking a place now, if anything. */
export function findNoRoom(candidate: Node, view: BudgetView): NoRoom | undefined {
  const others = view.nodes
    .filter((node) => node.metadata.name !== candidate.metadata.name && !isTemporary(node))
    .flatMap((node) => outageOf(node, view) ?? []);
  const size = budgetSize(view.policy.maxUnavailable, view.nodes);
  const limits = [
    { rule: `the budget of ${size}`, applies: ownCause(candidate) === undefined, size, rivals: others },
    {
      rule: 'one control-plane node at a time',
      applies: isControlPlane(candidate) && isReady(candidate),
      size: 1,
      // A cordon does not take a member from the quorum, and many clusters keep their control plane cordoned.
      rivals: others.filter(({ node, ours }) => isControlPlane(node) && (ours || !isReady(node))),
    },
    {
      rule: 'one zone at a time',
      applies: view.policy.oneZoneAtATime,
      size: 1,
      rivals: others.filter(({ node, ours }) => ours && zoneOf(node) !== zoneOf(candidate)),
    },
  ];
  const shut = limits
    .filter(({ applies, rivals, size }) => applies && rivals.length >= size)
    .map(({ rule, rivals, size }) => ({
      rule,
      holders: rivals.map(({ node, cause }) => `${node.metadata.name} (${cause})`),
      stuck: rivals.filter(({ attended }) => !attended).length >= size,
    }));
  return shut.find(({ stuck }) => stuck) ?? shut[0];
}

function outageOf(node: Node, { ledger, isAttended }: BudgetView): Outage | undefined {
  const place = placeOf(ledger, node.metadata.name);
  if (place?.machine.uid !== node.metadata.uid) {
    const cause = ownCause(node);
    return cause === undefined ? undefined : { node, cause, attended: false, ours: false };
  }
  if (place.state !== 'working') return { node, cause: place.state, attended: false, ours: true };
  const attended = isAttended(place);
  return { node, cause: `${attended ? 'in' : 'left behind by'} ${place.owner.run}`, attended, ours: true };
}

function ownCause(node: Node): string | undefined {
  if (!isReady(node)) return 'NotReady';
  if (isDeleting(node)) return 'being deleted';
  return isCordoned(node) ? 'cordoned' : undefined;
}
