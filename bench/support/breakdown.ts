// Where a command's time went: along the chain of nodes, each of which had to end before the next could begin.
import { nodesOf, type RunStatus } from '../../client/status.js';
import type { Millis } from '../../core/duration.js';
import type { NodeRecord } from '../../core/run/node.js';
import type { Surroundings } from './programs.js';
import { carryOut } from './slipway.js';

export type Breakdown = Record<string, Millis>;

/** Runs `slipway rollout`. The parts add up to the time from its start to its exit. */
export async function timedRollout(around: Surroundings): Promise<Breakdown> {
  const began = Date.now();
  return breakdownOf(await carryOut(['rollout'], around), began, Date.now());
}

function breakdownOf(status: RunStatus, began: number, exited: number): Breakdown {
  const parts: Breakdown = {};
  let reached = began;
  const until = (part: string, time: string | number | undefined) => {
    const end = new Date(time ?? reached).getTime();
    parts[part] = (parts[part] ?? 0) + end - reached;
    reached = end;
  };
  until('start-up and plan', status.startedAt);
  for (const [index, { steps }] of chainOf(nodesOf(status).flatMap(({ record }) => record ?? [])).entries()) {
    until(index === 0 ? 'survey' : 'between nodes', steps[0]?.startedAt);
    for (const { name, finishedAt } of steps) until(name, finishedAt);
  }
  until("the run's end", status.finishedAt);
  until('exit', exited);
  return parts;
}

export function describeMean(breakdowns: Breakdown[]): string {
  const mean = (part: string) => breakdowns.reduce((total, parts) => total + (parts[part] ?? 0), 0) / breakdowns.length;
  const parts = new Set(breakdowns.flatMap(Object.keys));
  return [...parts].map((part) => `${part} ${Math.round(mean(part))}`).join(', ');
}

function chainOf(records: NodeRecord[]): NodeRecord[] {
  const ending = records.toSorted((a, b) => (a.finishedAt ?? '').localeCompare(b.finishedAt ?? ''));
  const starting = records.toSorted((a, b) => a.startedAt.localeCompare(b.startedAt));
  const atOnce = starting.filter(({ startedAt }) => startedAt < (ending[0]?.finishedAt ?? '')).length;
  const chain: NodeRecord[] = [];
  // Once the budget is full, the next node to start takes the place of the next to end.
  for (let node = ending.at(-1); node; node = ending[starting.indexOf(node) - atOnce]) chain.unshift(node);
  return chain;
}
