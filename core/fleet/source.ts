// Reads YAML into plain values, and remembers where each came from, through aliases and merge keys too.
import { isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode, parseAllDocuments, type YAMLMap } from 'yaml';
import { UsageError } from '../errors.js';
import { didYouMean, plainText } from '../text.js';
import { formatPath, type KeyPath, type Problem } from './problems.js';
import { syntaxCause } from './syntax.js';

export interface Source {
  /** Every scalar but null is the text that was typed, so kernel `5.10` stays `5.10`. The schema gives it a type. */
  value: unknown;
  /** An error with one line for each problem, in the order of the file. */
  errorFor(problems: Problem[]): UsageError;
}

interface Placed {
  value: unknown;
  offset: number;
  keyOffset?: number;
  /** About how many characters it would take with its aliases written out. */
  size: number;
  children?: Map<PropertyKey, Placed>;
}

interface Fault {
  offset: number;
  path: KeyPath;
  cause: string;
}

const MAX_EXPANDED_SIZE = 4_000_000;
const SIZE_OF_A_VALUE = 16;
const MAX_ITEMS = 100_000;
const MAX_DEPTH = 32;
const MAX_LINES = 50;

export function readSource(text: string, file: string): Source {
  // A megabyte of brackets or commas would keep the parser busy for many seconds.
  if (text.split(/[[{,\n]|[-?] /, MAX_ITEMS + 1).length > MAX_ITEMS) {
    throw new UsageError(`${file}:1:1  the file has over 100,000 lines and items. Check that this is the fleet file.`);
  }
  const lineCounter = new LineCounter();
  const errorOf = (faults: Fault[]) => new UsageError(describe(faults, file, lineCounter));
  const reader = new Reader();
  const root = reader.readText(text, lineCounter);
  if (reader.faults.length > 0) throw errorOf(reader.faults);
  return {
    value: root.value,
    errorFor: (problems) => errorOf(problems.map((problem) => ({ ...problem, offset: locate(root, problem) }))),
  };
}

function describe(faults: Fault[], file: string, lineCounter: LineCounter): string {
  const lines = faults
    .toSorted((a, b) => a.offset - b.offset)
    .slice(0, MAX_LINES)
    .map(({ offset, path, cause }) => {
      const { line, col } = lineCounter.linePos(offset);
      return `${file}:${line}:${col}  ${path.length > 0 ? `${formatPath(path)}: ` : ''}${plainText(cause)}`;
    });
  if (faults.length > MAX_LINES) lines.push(`${file}: and ${faults.length - MAX_LINES} more`);
  return lines.join('\n');
}

/** A key that is missing is placed at the key that should hold it. */
function locate(root: Placed, { path, inKey }: Problem): number {
  let placed = root;
  for (const key of path) {
    const child = placed.children?.get(key);
    if (!child) return placed.keyOffset ?? placed.offset;
    placed = child;
  }
  return (inKey ? placed.keyOffset : undefined) ?? placed.offset;
}

function leaf(value: string | null, offset: number): Placed {
  return { value, offset, size: SIZE_OF_A_VALUE + (value?.length ?? 0) };
}

function sizeOf(children: Iterable<Placed>): number {
  return [...children].reduce((sum, child) => sum + child.size, SIZE_OF_A_VALUE);
}

class Reader {
  readonly faults: Fault[] = [];
  private readonly anchors = new Map<string, Placed>();
  private aliased = 0;

  readText(text: string, lineCounter: LineCounter): Placed {
    const all = parseAllDocuments(text, { lineCounter, prettyErrors: false, uniqueKeys: false });
    // What follows the first syntax error is mostly its echo.
    const [error] = all.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
    if (error) return this.refuse(error.pos[0], [], syntaxCause(error, text));
    const [first, second] = all.filter(({ contents }) => !(isScalar(contents) && contents.value === null));
    if (!first) return this.refuse(0, [], 'the file is empty. `slipway init` writes one to start from.');
    if (second) return this.refuse(second.range[0], [], 'a second YAML document starts here. Keep one in a file.');
    return this.read(first.contents, [], 0);
  }

  private read(node: ParsedNode | null, path: KeyPath, near: number): Placed {
    if (!node) return leaf(null, near);
    const [offset] = node.range;
    if (path.length > MAX_DEPTH) return this.refuse(offset, path.slice(0, 3), 'this is nested too deeply.');
    if (isAlias(node)) return this.readAlias(node.source, path, offset);
    let placed: Placed;
    if (isMap(node)) placed = this.readMap(node, path);
    else if (isSeq(node)) placed = this.readList(node.items, path, offset);
    else placed = leaf(node.value === null ? null : node.source, offset);
    if (node.anchor) this.anchors.set(node.anchor, placed);
    return placed;
  }

  private readAlias(name: string, path: KeyPath, offset: number): Placed {
    if (this.aliased > MAX_EXPANDED_SIZE) return leaf(null, offset);
    const target = this.anchors.get(name);
    if (!target) {
      const hint = didYouMean(name, [...this.anchors.keys()].slice(0, 100)) || ' Quote a value that starts with "*".';
      return this.refuse(offset, path, `this alias names no anchor above it.${hint}`);
    }
    this.aliased += target.size;
    if (this.aliased <= MAX_EXPANDED_SIZE) return target;
    return this.refuse(offset, path, 'the aliases expand to more than a fleet file can need. Nest fewer of them.');
  }

  private readList(nodes: ParsedNode[], path: KeyPath, offset: number): Placed {
    const items = nodes.map((item, index) => this.read(item, [...path, index], offset));
    return { value: items.map(({ value }) => value), offset, size: sizeOf(items), children: new Map(items.entries()) };
  }

  private readMap(map: YAMLMap.Parsed, path: KeyPath): Placed {
    const [offset] = map.range;
    const own = new Map<PropertyKey, Placed>();
    const merged: Placed[] = [];
    for (const pair of map.items) {
      const { value: key, offset: keyOffset } = this.read(pair.key, [...path, '?'], offset);
      if (typeof key !== 'string' || key === '__proto__') {
        this.refuse(keyOffset, path, 'this cannot be a key. Quote a value that starts with "{".');
        continue;
      }
      const child = { ...this.read(pair.value, [...path, key], keyOffset), keyOffset };
      if (key === '<<') merged.push(...this.mapsToMerge(child, path));
      else if (own.has(key)) this.refuse(keyOffset, [...path, key], 'this key appears twice. Keep one.');
      else own.set(key, child);
    }
    for (const [key, child] of merged.flatMap(({ children }) => [...(children ?? [])])) {
      if (!own.has(key)) own.set(key, child);
    }
    const value = Object.fromEntries([...own].map(([key, child]) => [key, child.value]));
    return { value, offset, size: sizeOf(own.values()), children: own };
  }

  private mapsToMerge(given: Placed, path: KeyPath): Placed[] {
    const maps = Array.isArray(given.value) ? [...(given.children?.values() ?? [])] : [given];
    if (maps.every(({ children, value }) => children && !Array.isArray(value))) return maps;
    // An alias that failed has said so already.
    if (this.faults.length === 0) this.refuse(given.offset, path, '"<<" merges maps only, as in <<: *defaults.');
    return [];
  }

  private refuse(offset: number, path: KeyPath, cause: string): Placed {
    this.faults.push({ offset, path, cause });
    return leaf(null, offset);
  }
}
