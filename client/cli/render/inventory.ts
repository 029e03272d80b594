import { type Column, isAddOn, type ProbeRow, type Row, type Untested } from '../../../core/inventory/side-by-side.js';
import { shortImages } from '../../../core/inventory/words.js';
import { listSome } from '../../../core/text.js';
import type { StagedColumn } from '../../clusters/inventory.js';
import { table } from '../output.js';

interface Report {
  items: Row[];
  probes: ProbeRow[];
  untested: Untested[];
}

export function renderInventory(columns: StagedColumn[], { items, probes, untested }: Report): string[] {
  const hasStages = new Set(columns.map(({ stage }) => stage)).size > 1;
  const versions = table([
    [' ', 'CLUSTER', ...columns.map(({ name }) => name)],
    ...(hasStages ? [['', 'stage', ...columns.map(({ stage }) => stage)]] : []),
    ['', 'nodes', ...columns.map(({ reading }) => (reading ? `${Object.keys(reading.nodes).length}` : '?'))],
    ...items.flatMap((row) => linesOf(row, columns, untested)),
  ]);
  const probeTable = table([
    [' ', 'CLUSTER', 'HEALTH PROBE', 'SETTINGS'],
    ...probes.map(({ differs, cluster, name, settings }) => [differs ? '*' : '', cluster, name, settings]),
  ]);
  const differs = [...items, ...probes].some((row) => row.differs);
  return [
    ...versions,
    ...(probes.length > 0 ? ['', ...probeTable] : []),
    ...(differs ? ['', '*  differs between clusters'] : []),
    ...explain(untested, columns),
  ];
}

/** One line for each version, or each image, in the fullest cell. */
function linesOf({ item, versions, differs }: Row, columns: Column[], untested: Untested[]): string[][] {
  const cells = columns.map(({ name }) => {
    const tally = Object.entries(versions[name] ?? {}).sort(([, a], [, b]) => b - a);
    if (tally.length === 0) return [versions[name] ? '-' : '?'];
    return tally.flatMap(([version, nodes]) => {
      const isUntested = untested.some((it) => it.cluster === name && it.item === item && it.version === version);
      const [first, ...rest] = isAddOn(item) ? shortImages(version).split(', ') : [version];
      return [`${first}${tally.length > 1 ? ` (${nodes})` : ''}${isUntested ? ' !' : ''}`, ...rest];
    });
  });
  return Array.from({ length: Math.max(...cells.map((cell) => cell.length)) }, (_, line) => [
    ...(line === 0 ? [differs ? '*' : '', item] : ['', '']),
    ...cells.map((cell) => cell[line] ?? ''),
  ]);
}

function explain(untested: Untested[], columns: Column[]): string[] {
  if (untested.length === 0) return [];
  const flagged = columns.filter(({ name }) => untested.some(({ cluster }) => cluster === name));
  const lines = flagged.map(({ name }) => {
    const items = new Set(untested.filter(({ cluster }) => cluster === name).map(({ item }) => item));
    return `!  ${name} runs versions that no earlier stage is known to have had: ${listSome([...items], 8)}.`;
  });
  const last = Math.max(...flagged.map(({ rank }) => rank));
  const unwatched = columns.filter(({ rank, seen }) => rank < last && !seen).map(({ name }) => name);
  if (unwatched.length === 0) return lines;
  return [
    ...lines,
    `   No watcher has recorded past versions of ${listSome(unwatched)}, so only the present ones count.`,
  ];
}
