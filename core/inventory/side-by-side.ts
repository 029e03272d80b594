// The clusters of a fleet next to one another, and the versions that reached a stage without passing the earlier ones.
import { NODE_VERSIONS, type Reading, type Seen, versionsIn } from './model.js';

export interface Column {
  name: string;
  /** The stage's position in the fleet. */
  rank: number;
  /** Absent for a cluster that could not be read. */
  reading?: Reading;
  /** What its watcher has recorded, if it has one. */
  seen?: Seen;
}

export interface Untested {
  cluster: string;
  item: string;
  version: string;
  /** What the earlier stages run now. */
  earlier: string[];
}

export interface Row {
  item: string;
  /** By cluster and version, the number of nodes. A cluster of which this part is unknown is absent. */
  versions: Record<string, Record<string, number>>;
  differs: boolean;
}

export interface ProbeRow {
  cluster: string;
  name: string;
  settings: string;
  /** Whether another cluster has probes, and none like this one. */
  differs: boolean;
}

const FIXED_ITEMS: string[] = ['control-plane', ...NODE_VERSIONS];

export function isAddOn(item: string): boolean {
  return !FIXED_ITEMS.includes(item);
}

export function rowsOf(columns: Column[]): Row[] {
  const read = columns.flatMap(({ name, reading }) => (reading ? { name, reading, all: versionsIn(reading) } : []));
  const addOns = [...new Set(read.flatMap(({ reading }) => Object.keys(reading.addOns ?? {})))].sort();
  return [...FIXED_ITEMS, ...addOns].flatMap((item) => {
    const known = read.filter(({ reading }) => knows(reading, item));
    const cells = known.map(({ name, all }) => [name, all[item] ?? {}] as const);
    const distinct = new Set(cells.map(([, tally]) => comparable(item, Object.keys(tally)).join()));
    if (![...distinct].some(Boolean)) return [];
    return { item, versions: Object.fromEntries(cells), differs: distinct.size > 1 };
  });
}

/** Nothing is claimed about an item that an earlier cluster could not be asked for. */
export function findUntested(columns: Column[], rows: Row[]): Untested[] {
  return columns.flatMap(({ name: cluster, rank }) => {
    const before = columns.filter((column) => column.rank < rank);
    return rows.flatMap(({ item, versions }) => {
      if (before.length === 0 || before.some(({ name }) => !Object.hasOwn(versions, name))) return [];
      const earlier = [...new Set(before.flatMap(({ name }) => Object.keys(versions[name] ?? {})))];
      const had = comparable(item, [...earlier, ...before.flatMap(({ seen }) => seen?.[item] ?? [])]);
      return Object.keys(versions[cluster] ?? {})
        .filter((version) => comparable(item, [version]).some((part) => !had.includes(part)))
        .map((version) => ({ cluster, item, version, earlier }));
    });
  });
}

/** Names and node ports differ between any two clusters, so probes are compared by their other settings. */
export function probeRowsOf(columns: Column[]): ProbeRow[] {
  const shapeOf = (settings: string) => settings.replace(/\b3[0-2]\d{3}\b/, 'node-port');
  const shapes = columns.map(({ reading }) => new Set(Object.values(reading?.probes ?? {}).map(shapeOf)));
  return columns.flatMap(({ name: cluster, reading }) =>
    Object.entries(reading?.probes ?? {})
      .sort()
      .map(([name, settings]) => {
        const differs = shapes.some((other) => other.size > 0 && !other.has(shapeOf(settings)));
        return { cluster, name, settings, differs };
      }),
  );
}

function knows({ addOns, controlPlane }: Reading, item: string): boolean {
  if (item === 'control-plane') return controlPlane !== undefined;
  return !isAddOn(item) || addOns !== undefined;
}

/** Each region pulls the same add-on from a registry of its own, so an image counts by its name and tag. */
function comparable(item: string, versions: string[]): string[] {
  const images = () => versions.flatMap((list) => list.split(', ')).map((image) => image.replace(/.*\//, ''));
  return [...new Set(isAddOn(item) ? images() : versions)].sort();
}
