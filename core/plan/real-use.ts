// What a drain does to the other Windows nodes by measured memory, which the scheduler does not look at.

import { groupBy } from '../collections.js';
import { describeShortage, formatBytes, shortageOf, totalOf } from '../memory/threshold.js';
import { isWindows } from '../objects/nodes.js';
import { nameOf } from '../objects/pods.js';
import type { Reason } from '../reason.js';
import { listSome } from '../text.js';
import type { NodeFacts } from './model.js';
import { about, podNames } from './reason.js';
import type { Rehearsal } from './rehearsal.js';

export function judgeRealUse(rehearsal: Rehearsal, { memory }: NodeFacts): { warnings: Reason[]; unchecked: string[] } {
  const { cluster, node: drained } = rehearsal.scene;
  const warnings: Reason[] = [];
  if (!memory) return { warnings, unchecked: [] };
  const readingOf = (name: string) => memory.measurements.get(name)?.reading;
  const evicted = new Set(rehearsal.rounds.flat());
  // A stand-in is not among the cluster's nodes: it starts empty, and is as large as the node that it replaces.
  const moves = rehearsal.after.moves.filter(
    ({ origin, node }) => evicted.has(origin) && isWindows(node) && cluster.node(nameOf(node)),
  );

  const unknown = new Set<string>();
  for (const [name, arrivals] of groupBy(moves, ({ node }) => nameOf(node))) {
    const pods = [...new Set(arrivals.map(({ origin }) => origin))];
    const uses = pods.flatMap(({ metadata }) => readingOf(nameOf(drained))?.pods.get(metadata.uid) ?? []);
    const reading = readingOf(name);
    if (uses.length < pods.length) unknown.add(nameOf(drained));
    if (!reading) unknown.add(name);
    const shortage = reading && shortageOf(reading, memory.availableBelow, uses);
    if (!shortage) continue;
    const size = uses.length > 0 ? `, with ${formatBytes(totalOf(uses, shortage.signal))} in real use` : '';
    warnings.push(
      about(name, {
        code: 'memory-pressure',
        cause: `it is likely to get ${podNames(pods)}${size}, and would then have ${describeShortage(shortage)}.`,
        remedy: 'Add a Windows node first, or raise the memory requests to what the pods use.',
      }),
    );
  }
  return { warnings, unchecked: unknown.size > 0 ? [`real memory use (${listSome([...unknown].sort(), 3)})`] : [] };
}
