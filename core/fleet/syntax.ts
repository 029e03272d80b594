// What is wrong with a file as YAML, and where.

import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, visit, type YAMLError } from 'yaml';
import { getOrAdd } from '../collections.js';
import { didYouMean } from '../text.js';
import { type KeyPath, quote } from './problems.js';

export interface Fault {
  offset: number;
  path?: KeyPath;
  cause: string;
}

/** What pasting leaves in a file, and the parser reports as something else. */
const BY_LINE: [RegExp, string][] = [
  [/^\s*```/, 'this is a Markdown fence. Remove it, and its partner.'],
  [/^\s*\/[/*]/, 'a comment starts with "#".'],
  [/\u00A0/, 'this line holds a no-break space. Replace it with an ordinary one.'],
];

/** The parser's own messages for these can quote the file, or speak to programmers. */
const BY_CODE: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'a tab indents this line. Use spaces.',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape. Use single quotes.',
  TAG_RESOLVE_FAILED: 'this tag is not supported. Quote a value that starts with "!".',
  MULTILINE_IMPLICIT_KEY: 'expected "key: value". Check for a missing colon, or a missing space after it.',
  BLOCK_AS_IMPLICIT_KEY: 'a map cannot start here. Check the indentation, and quote a value that holds ": ".',
  UNEXPECTED_TOKEN: 'this is not valid YAML. Check the quotes, brackets and indentation.',
  RESOURCE_EXHAUSTION: 'the file is nested too deeply.',
};

export function syntaxFault({ pos: [offset], code, message }: YAMLError, text: string): Fault {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  return { offset, cause: BY_LINE.find(([pattern]) => pattern.test(line))?.[1] ?? BY_CODE[code] ?? `${message}.` };
}

/** The library throws on a bad alias or merge without saying where, and is slow to find a repeated key. */
export function findFaults(document: Document): Fault[] {
  const faults: Fault[] = [];
  const refuse = (node: unknown, cause: string) => void faults.push({ offset: offsetOf(node), cause });
  const anchors = new Map<string, Node>();
  const target = (node: unknown) => (isAlias(node) ? anchors.get(node.source) : node);
  const keysOf = new Map<unknown, Set<string>>();
  // An alias that names nothing has a fault of its own.
  const isMergeable = (node: unknown) => target(node) === undefined || isMap(target(node));
  visit(document, {
    Value: (_, node) => void (node.anchor && anchors.set(node.anchor, node)),
    Alias(_, alias, parents) {
      const named = anchors.get(alias.source);
      if (named && !parents.includes(named)) return;
      const hint = !named && didYouMean(alias.source, [...anchors.keys()].slice(0, 100));
      refuse(alias, `this alias names no anchor above it.${hint || ' Quote a value that starts with "*".'}`);
    },
    Pair(_, { key, value }, parents) {
      const [scalar, given] = [target(key), target(value)];
      const name = isScalar(scalar) && scalar.value !== null ? scalar.source : undefined;
      const seen = getOrAdd(keysOf, parents.at(-1), () => new Set());
      if (name === undefined || name === '__proto__') {
        refuse(key, 'this cannot be a key. Quote a value that starts with "{".');
      } else if (name === '<<') {
        if (!(isSeq(given) ? given.items : [value]).every(isMergeable))
          refuse(key, '"<<" merges maps only, as in <<: *defaults.');
      } else if (seen.has(name)) refuse(key, `the key ${quote(name)} appears twice. Keep one.`);
      else seen.add(name);
    },
  });
  return faults;
}

export function offsetOf(node: unknown): number {
  return (isNode(node) && node.range?.[0]) || 0;
}
