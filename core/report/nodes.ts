// The state of a fleet's nodes against a selection: the proof that a patch has reached them, or the list of those left.
import type { Timestamp } from '../duration.js';
import type { NodeRecord, Outcome } from '../run/node.js';
import type { Selection } from '../selection.js';

/** What the cluster says of one node. */
export interface PresentNode {
  name: string;
  createdAt: Timestamp;
  bootId?: string;
  kernel: string | null;
  osImage: string | null;
  ready: boolean;
  /** Whether a rollout with the same selection would choose it. `null`: that cannot be judged, and `why` says why. */
  due: boolean | null;
  why?: string;
  /** The selection's names or labels leave it out, so nothing was asked of it. */
  outside?: true;
}

export interface LastMaintenance {
  run: string;
  action: NodeRecord['mode'];
  outcome: Outcome | 'working' | 'left-behind';
  startedAt: Timestamp;
  finishedAt: Timestamp | null;
  /** The one that was given for the run. */
  reason: string | null;
  requestedBy: string;
  message: string | null;
}

export interface ReportedNode extends PresentNode {
  cluster: string;
  last: LastMaintenance | null;
  /** When Slipway last proved a reboot of it. A later attempt that was skipped does not hide this. */
  rebootedAt: Timestamp | null;
}

export interface Tally {
  nodes: number;
  due: number;
  unjudged: number;
}

export interface FleetReport {
  fleet: string;
  at: Timestamp;
  selection: Selection;
  /** Whether every cluster answered, and no node is due or beyond judging. */
  isClear: boolean;
  counts: Tally;
  /** In stage order. One with a `problem` did not answer, and has no nodes in the report. */
  clusters: ({ name: string; problem?: string } & Tally)[];
  nodes: ReportedNode[];
}

export function tally(nodes: PresentNode[]): Tally {
  const having = (due: PresentNode['due']) => nodes.filter((node) => node.due === due).length;
  return { nodes: nodes.length, due: having(true), unjudged: having(null) };
}

export function hasCriteria(selection: Selection): boolean {
  return Object.values(selection).some((value) => value !== undefined);
}

/** Names are used again, and a record from before the Node was made is another machine's, unless it saw this very boot. */
export function isRecordOf(node: PresentNode, { finishedAt, after }: NodeRecord, closedAt?: Date): boolean {
  const end = finishedAt ? Date.parse(finishedAt) : (closedAt?.getTime() ?? Infinity);
  return end >= Date.parse(node.createdAt) || (node.bootId !== undefined && after?.bootId === node.bootId);
}
