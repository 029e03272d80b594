// Compares the planner's verdicts with real drains: tsx bench/planner.ts [--from SEED] [--count N] [--keep FOLDER]
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { messageOf, UsageError } from '../core/errors.js';
import { startCluster } from '../sandbox/cluster.js';
import { type Comparison, compare, saysNever } from '../test/support/comparison/compare.js';

export interface Options {
  from?: number;
  count?: number;
  /** A folder that gets each cluster's state, plan and outcome, for looking into a disagreement. */
  keep?: string | undefined;
}

export async function run({ from = 1001, count = 300, keep }: Options = {}): Promise<Record<string, unknown>> {
  if (!Number.isInteger(from) || !Number.isInteger(count) || count < 1) {
    throw new UsageError('--from takes a whole number, and --count one of at least 1.');
  }
  if (keep) await mkdir(keep, { recursive: true });
  const cluster = await startCluster({ name: 'planner' });
  const started = Date.now();
  const results: Comparison[] = [];
  const unjudged: number[] = [];
  try {
    for (let seed = from; seed < from + count; seed++) {
      await cluster.reset();
      const result = await compare(cluster, seed).catch((error) => console.error(`seed ${seed}: ${messageOf(error)}`));
      if (!result) {
        unjudged.push(seed);
        continue;
      }
      results.push(result);
      console.error(`seed ${seed}: ${result.outcome}, ${result.plan.verdict} ${codesOf(result).join(' ')}`);
      if (keep) await writeFile(join(keep, `${seed}.json`), JSON.stringify(result));
    }
  } finally {
    await cluster.stop();
  }
  return {
    seeds: `${from}-${from + count - 1}`,
    seconds: Math.round((Date.now() - started) / 1000),
    ...tally(results),
    unjudged,
  };
}

function codesOf({ plan }: Comparison): string[] {
  return [...new Set(plan.reasons.map(({ code }) => code))];
}

function tally(results: Comparison[]): Record<string, unknown> {
  const seeds = (outcome: Comparison['outcome']) =>
    results.filter((r) => r.outcome === outcome).map(({ seed }) => seed);
  const clustersByReason: Record<string, number> = {};
  for (const code of results.flatMap(codesOf)) clustersByReason[code] = (clustersByReason[code] ?? 0) + 1;
  return {
    clusters: results.length,
    reallyBlocked: results.filter(({ stuck }) => stuck.length > 0).length,
    saidNever: results.filter(({ plan }) => saysNever(plan)).length,
    agreed: seeds('agree').length,
    wrongReady: seeds('wrong ready'),
    wrongNotNow: seeds('wrong not now'),
    wrongNever: seeds('wrong never'),
    clustersByReason,
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const text = { type: 'string' } as const;
  const { from, count, keep } = parseArgs({ options: { from: text, count: text, keep: text } }).values;
  const options = { ...(from && { from: Number(from) }), ...(count && { count: Number(count) }), keep };
  console.log(JSON.stringify(await run(options), null, 2));
}
