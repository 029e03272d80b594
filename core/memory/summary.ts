// What a kubelet's summary says about memory, and whether that can be believed.
import * as z from 'zod';
import { formatDuration, MINUTE, type Millis } from '../duration.js';

export type Signal = 'physical' | 'commit';

/** In bytes. */
export interface Gauge {
  available: number;
  capacity: number;
}

/** What a pod takes, in bytes. */
export type Use = Record<Signal, number>;

export interface Reading {
  /** When the kubelet took it, by the node's clock. */
  at: number;
  physical: Gauge;
  commit?: Gauge;
  /** The kubelet would report commit, and could not collect it. */
  lacksCommit: boolean;
  /** By UID: the pods that have fresh figures. */
  pods: Map<string, Use>;
}

/** `why` goes on from "the node's kubelet". */
export type Measurement = { reading: Reading; why?: undefined } | { reading?: undefined; why: string };

/** By node. */
export type Measurements = ReadonlyMap<string, Measurement>;

/** A kubelet renews its figures every few seconds, so this is mostly room for clocks that differ. */
export const OLDEST_FIGURES: Millis = 2 * MINUTE;
export const COMMIT_CONTAINER = 'windows-global-commit-memory';

const bytes = z.number().nonnegative().optional();
const memory = z
  .object({ time: z.string().nullish(), availableBytes: bytes, usageBytes: bytes, workingSetBytes: bytes })
  .nullish();
const summary = z.object({
  node: z.object({ memory, systemContainers: z.array(z.object({ name: z.string(), memory })).nullish() }),
  pods: z.array(z.object({ podRef: z.object({ uid: z.string() }), memory })).nullish(),
});

type Figures = z.infer<typeof memory>;

export function readSummary(body: unknown, now: number): Measurement {
  const parsed = summary.safeParse(body);
  if (!parsed.success) return { why: 'sends a summary that Slipway cannot read' };
  const { node, pods } = parsed.data;
  // On Windows the node's usageBytes is commit, and can exceed its RAM. Only the working set is physical.
  const physical = gaugeOf(node.memory?.availableBytes, node.memory?.workingSetBytes);
  const at = timeOf(node.memory);
  if (!physical || Number.isNaN(at)) return { why: 'reports no memory figures' };
  if (!isFresh(node.memory, now)) {
    return { why: `reports figures that are ${formatDuration(Math.abs(now - at))} ${at < now ? 'old' : 'ahead'}` };
  }

  const entry = node.systemContainers?.find(({ name }) => name === COMMIT_CONTAINER);
  const commit = isFresh(entry?.memory, now)
    ? gaugeOf(entry?.memory?.availableBytes, entry?.memory?.usageBytes)
    : undefined;
  // Windows kubelets mostly report no commit for a pod, and its working set shrinks just when the node pages.
  const commitPerByte = commit ? usedOf(commit) / usedOf(physical) : 1;
  const uses = (pods ?? []).flatMap(({ podRef, memory }): [string, Use][] => {
    if (memory?.workingSetBytes === undefined || !isFresh(memory, now)) return [];
    const { workingSetBytes } = memory;
    const usageBytes = memory.usageBytes || Math.round(workingSetBytes * commitPerByte);
    return [[podRef.uid, { physical: workingSetBytes, commit: Math.max(usageBytes, workingSetBytes) }]];
  });
  return { reading: { at, physical, commit, lacksCommit: entry !== undefined && !commit, pods: new Map(uses) } };
}

function gaugeOf(available: number | undefined, used: number | undefined): Gauge | undefined {
  // A running machine never uses nothing.
  return available === undefined || !used ? undefined : { available, capacity: available + used };
}

function usedOf({ capacity, available }: Gauge): number {
  return capacity - available;
}

function timeOf(figures: Figures): number {
  return Date.parse(figures?.time ?? '');
}

function isFresh(figures: Figures, now: number): boolean {
  return Math.abs(now - timeOf(figures)) <= OLDEST_FIGURES;
}
