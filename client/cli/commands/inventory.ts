import { readInventory } from '../../../activities/inventory/read.js';
import { readSeen } from '../../../activities/inventory/seen.js';
import { plainStep } from '../../../activities/step.js';
import { messageOf } from '../../../core/errors.js';
import { findUntested, probeRowsOf, rowsOf } from '../../../core/inventory/side-by-side.js';
import { EXIT, type ExitCode } from '../exit.js';
import { eachCluster, loadScope } from '../fleet.js';
import type { FleetOptions, OutputOptions } from '../options.js';
import { note, show } from '../output.js';
import { renderInventory, type StagedColumn } from '../render/inventory.js';

/** Straight from the clusters. One that does not answer leaves a gap, and the others are still shown. */
export async function inventory(options: FleetOptions & OutputOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  const results = await Promise.allSettled(
    eachCluster(scope, async (link) => ({
      ...(await readInventory(link, plainStep(), await link.view.nodes.items())),
      seen: await readSeen(link).catch(() => undefined),
    })),
  );
  const failures = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (failures.length === results.length) throw failures[0];

  const columns = results.map((result, index): StagedColumn & { problems: string[] } => {
    const name = scope.clusters[index] ?? '';
    const rank = scope.fleet.stages.findIndex(({ clusters }) => clusters.includes(name));
    const found = result.status === 'fulfilled' ? result.value : { problems: [messageOf(result.reason)] };
    return { name, rank, stage: scope.fleet.stages[rank]?.name ?? '', ...found };
  });
  const items = rowsOf(columns);
  const report = { items, probes: probeRowsOf(columns), untested: findUntested(columns, items) };
  const clusters = columns.map(({ name, stage, reading, problems }) => ({ name, stage, ...reading, problems }));
  show(options, { clusters, ...report }, () => renderInventory(columns, report));
  for (const { name, problems } of columns) note(...problems.map((problem) => `warning  ${name}: ${problem}`));

  return failures.length === 0 ? EXIT.done : EXIT.unreachable;
}
