// What runs on a cluster, and how it changes.
import type { Timestamp } from '../duration.js';
import type { DaemonSet, Node, Workload } from '../objects/kinds.js';
import { bootIdOf, isTemporary } from '../objects/nodes.js';
import { type Announcement, announcementOn } from './announcements.js';

export const NODE_VERSIONS = ['kubelet', 'kernel', 'os-image', 'node-image'] as const;
export type NodeVersionKind = (typeof NODE_VERSIONS)[number];

export type ChangeKind = 'reboot' | 'control-plane' | NodeVersionKind | 'add-on' | 'probe';

export interface NodeFacts extends Partial<Record<NodeVersionKind, string>> {
  bootId?: string;
  announcement?: Announcement;
}

/** One look at a cluster. A part that could not be read is absent, which is not the same as empty. */
export interface Reading {
  controlPlane?: string;
  nodes: Record<string, NodeFacts>;
  /** The images of kube-system's workloads, by `deployment/coredns`. */
  addOns?: Record<string, string>;
  /** Health-probe settings, by the provider's name for the probe. */
  probes?: Record<string, string>;
}

/** By item (`kernel`, `deployment/coredns`), the versions that a cluster has had, the latest last. */
export type Seen = Record<string, string[]>;

/** What the watcher knows: the latest word on each part, even one that it could not read this time. */
export interface Snapshot extends Reading {
  seen: Seen;
  /** Probes that were in front of the cluster earlier. One drops out of sight while its only node is deregistered. */
  formerProbes: Record<string, string>;
}

export interface Difference {
  kind: ChangeKind;
  subject: string;
  /** `null` for what was added, or in `after` removed. */
  before: string | null;
  after: string | null;
  bySlipway: boolean;
  /** The run that made it. */
  run?: string;
  /** The nodes that it hit. */
  nodes?: string[];
}

export interface Change extends Difference {
  id: string;
  cluster: string;
  /** When it was seen. It happened between `notBefore` and then. */
  at: Timestamp;
  notBefore: Timestamp;
  /** Whether the cluster was closed to maintenance for all of that time. */
  outsideWindow: boolean;
}

const MOST_VERSIONS_SEEN = 30;
const MOST_ITEMS_SEEN = 200;

/** Slipway's temporary nodes come and go, and are no part of what the cluster runs. */
export function factsOfNodes(nodes: Node[], imageLabels: string[]): Record<string, NodeFacts> {
  return Object.fromEntries(
    nodes.filter((node) => !isTemporary(node)).map((node) => [node.metadata.name, factsOf(node, imageLabels)]),
  );
}

export function imagesOf({ spec }: Workload | DaemonSet): string {
  const { containers, initContainers = [] } = spec.template.spec;
  return [...new Set([...containers, ...initContainers].flatMap(({ image }) => image ?? []))].sort().join(', ');
}

/** By item, how many nodes run each version. What is not on nodes counts once. */
export function versionsIn({ controlPlane, nodes, addOns = {} }: Reading): Record<string, Record<string, number>> {
  const tallies = NODE_VERSIONS.map((kind) => {
    const tally = new Map<string, number>();
    for (const { [kind]: version } of Object.values(nodes))
      if (version) tally.set(version, (tally.get(version) ?? 0) + 1);
    return [kind, Object.fromEntries(tally)];
  });
  return {
    'control-plane': controlPlane ? { [controlPlane]: 1 } : {},
    ...Object.fromEntries(tallies),
    ...Object.fromEntries(Object.entries(addOns).map(([name, images]) => [name, { [images]: 1 }])),
  };
}

/** Adds what runs now, and forgets the oldest. */
export function remember(seen: Seen, reading: Reading): Seen {
  const now = versionsIn(reading);
  const gone = Object.entries(seen).filter(([item]) => !(item in now));
  const present = Object.entries(now).map(([item, tally]) => {
    const current = Object.keys(tally).sort();
    const earlier = (seen[item] ?? []).filter((version) => !current.includes(version));
    return [item, [...earlier.slice(-MOST_VERSIONS_SEEN), ...current]];
  });
  return Object.fromEntries([...gone.slice(-MOST_ITEMS_SEEN), ...present]);
}

function factsOf(node: Node, imageLabels: string[]): NodeFacts {
  const { kubeletVersion, kernelVersion, osImage } = node.status?.nodeInfo ?? {};
  return {
    bootId: bootIdOf(node),
    kubelet: kubeletVersion || undefined,
    kernel: kernelVersion || undefined,
    'os-image': osImage || undefined,
    'node-image': imageLabels.map((label) => node.metadata.labels?.[label]).find(Boolean),
    announcement: announcementOn(node),
  };
}
