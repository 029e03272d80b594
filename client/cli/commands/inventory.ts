import { findUntested, probeRowsOf, rowsOf } from '../../../core/inventory/side-by-side.js';
import { takeInventory } from '../../clusters/inventory.js';
import { loadScope } from '../../scope.js';
import { EXIT, type ExitCode } from '../exit.js';
import type { Options } from '../flags.js';
import { show, warn } from '../output.js';
import { renderInventory } from '../render/inventory.js';

export async function inventory(options: Options): Promise<ExitCode> {
  const columns = await takeInventory(loadScope(options));
  const items = rowsOf(columns);
  const report = { items, probes: probeRowsOf(columns), untested: findUntested(columns, items) };
  const clusters = columns.map(({ name, stage, reading, problems }) => ({ name, stage, ...reading, problems }));
  show(options, { clusters, ...report }, () => renderInventory(columns, report));
  warn(...columns.flatMap(({ name, problems }) => problems.map((problem) => `${name}: ${problem}`)));
  return columns.every(({ reading }) => reading) ? EXIT.done : EXIT.unreachable;
}
