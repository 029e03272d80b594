import type { Node } from './objects/kinds.js';
import { isControlPlane, isCordoned, isReady, isWindows, zoneOf } from './objects/nodes.js';
import { nameOf } from './objects/pods.js';

/** A wave starts only when the one before it has finished. */
export interface Wave {
  nodes: string[];
  oneAtATime: boolean;
  canary: boolean;
}

export interface OrderOptions {
  canary: number;
  oneZoneAtATime: boolean;
  /** The PDBs that cover a node's pods. */
  pdbsOf: (node: string) => string[];
}

/** How many of the remaining nodes are tried for each place, which keeps the work in step with the cluster's size. */
const CANDIDATES = 48;

/** Canaries, then workers, then the control plane. The order in which the nodes are given does not matter. */
export function orderNodes(nodes: Node[], options: OrderOptions): Wave[] {
  const sorted = nodes.toSorted((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  const canaries = pickCanaries(sorted, options.canary);
  const rest = sorted.filter((node) => !canaries.has(node));
  const workers = rest.filter((node) => !isControlPlane(node));
  const wave = (members: Node[], oneAtATime: boolean): Wave => ({
    nodes: arrange(members, options.pdbsOf),
    oneAtATime,
    canary: false,
  });
  return [
    { nodes: [...canaries].map(nameOf), oneAtATime: true, canary: true },
    ...(options.oneZoneAtATime ? byZone(workers) : [workers]).map((members) => wave(members, false)),
    wave(rest.filter(isControlPlane), true),
  ].filter((each) => each.nodes.length > 0);
}

/** A node that was broken already says little about the change, so it is a canary only for want of any other. */
function pickCanaries(nodes: Node[], count: number): Set<Node> {
  const workers = nodes.filter((node) => !isControlPlane(node));
  const eligible = workers.length > 0 ? workers : nodes;
  const healthy = eligible.filter((node) => isReady(node) && !isCordoned(node));
  const systems = groupBy(healthy.length > 0 ? healthy : eligible, isWindows);
  const kinds = takeTurns(systems.map((system) => groupBy(system, (node) => node.status?.nodeInfo?.osImage)));
  return new Set(takeTurns(kinds).slice(0, count));
}

/** Zones with a node that is down go first, as it may be what fills the budget. Nodes without a zone are one more zone. */
function byZone(nodes: Node[]): Node[][] {
  const zones = groupBy(nodes, zoneOf);
  return [...zones.filter((zone) => !zone.every(isReady)), ...zones.filter((zone) => zone.every(isReady))];
}

/** Nodes that are down go first: they cost no further capacity. */
function arrange(nodes: Node[], pdbsOf: OrderOptions['pdbsOf']): string[] {
  const down = nodes.filter((node) => !isReady(node));
  return [down, nodes.filter(isReady)].flatMap((group) => spread(group.map(nameOf), pdbsOf));
}

/** Neighbours drain at the same time or in quick succession, and a PDB that they share makes one wait for the other. */
function spread(names: string[], pdbsOf: OrderOptions['pdbsOf']): string[] {
  const remaining = names.map((name) => ({ name, pdbs: pdbsOf(name) }));
  const order: string[] = [];
  let previous = new Set<string>();
  while (remaining.length > 0) {
    const [next] = remaining.splice(leastShared(remaining, previous), 1);
    if (next) order.push(next.name);
    previous = new Set(next?.pdbs);
  }
  return order;
}

function leastShared(nodes: { pdbs: string[] }[], previous: Set<string>): number {
  // Candidates come from the whole list, as nodes with like names tend to run like pods.
  const stride = Math.ceil(nodes.length / CANDIDATES);
  let best = { index: 0, shared: Infinity };
  for (let index = 0; index < nodes.length && best.shared > 0; index += stride) {
    const shared = nodes[index]?.pdbs.filter((pdb) => previous.has(pdb)).length ?? 0;
    if (shared < best.shared) best = { index, shared };
  }
  return best.index;
}

/** In the order of the keys, with `undefined` last. */
function groupBy(nodes: Node[], keyOf: (node: Node) => string | boolean | undefined): Node[][] {
  const groups = new Map<ReturnType<typeof keyOf>, Node[]>();
  for (const node of nodes) {
    const key = keyOf(node);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(node);
  }
  return [...groups.keys()].sort().map((key) => groups.get(key) ?? []);
}

/** The first of each list, then the second of each, and so on. */
function takeTurns<T>(lists: T[][]): T[] {
  const turns = lists.flatMap((list) => list.map((item, turn) => ({ item, turn })));
  return turns.sort((a, b) => a.turn - b.turn).map(({ item }) => item);
}
