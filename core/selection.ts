// Which nodes a run is for. Each criterion is one row, which serves the CLI, the library and a schedule's `select`.
import * as z from 'zod';
import { type Millis, parseDuration } from './duration.js';
import { messageOf } from './errors.js';
import { quote } from './fleet/problems.js';
import { flag, matching, refuse, scalar, section, someOf, text } from './fleet/schema/values.js';
import { compareKernels } from './kernel.js';
import type { Node } from './objects/kinds.js';
import { isTemporary } from './objects/nodes.js';
import { matchesSelector, parseSelector } from './objects/selectors.js';
import { plainText } from './text.js';

/** Whether a node is due. With `why`, it cannot be judged: it is neither due nor fine. */
export type Verdict = boolean | { why: string };

/** What a Node object does not tell. A fact is read only for the nodes that no earlier criterion has ruled out. */
export interface Facts {
  /** Exact, unless `unknown` says why this is only a lower bound. */
  uptime(node: Node): Promise<{ atLeast: Millis; unknown?: string }>;
  /** What the node says when it is asked by `policy.reboot.required`. */
  sentinel(node: Node): Promise<Verdict>;
  /** Whether the node's group would now launch something else, by its provider's word. */
  outdated(node: Node): Promise<Verdict>;
}

interface Criterion<Value, Needed extends keyof Facts> {
  /** As `--help` shows it. With `...`, the value is a list. */
  flag: string;
  /** Goes on from "only". */
  chooses: string;
  schema: z.ZodType<Value>;
  needs?: Needed[];
  /** Set on a reason for the work, as opposed to its scope. It is asked again at the node's turn. */
  reason?: {
    /** For a reason that a good reboot must end: what to say of a node for which it still holds. */
    persists?(value: Value, node: Node): string;
  };
  verdict(value: Value, facts: Pick<Facts, Needed>): (node: Node) => Verdict | Promise<Verdict>;
}

const criterion = <Value, Needed extends keyof Facts = never>(row: Criterion<Value, Needed>) => row;

export const labelSelector: z.ZodType<string> = scalar((given) => {
  // An unset shell variable must not widen a run to every node.
  if (given === '') refuse('it is empty. Give a label selector, or leave it out.');
  parseSelector(given);
  return given;
});

/** `false` would choose every node, which is the opposite of what it seems to say. */
const onlyTrue = z
  .union([z.boolean(), flag])
  .refine((given) => given, 'it can only be true. Leave it out to choose nodes whatever they say.');

/** In the order in which they are asked, so those that need facts come last. */
export const CRITERIA = {
  nodes: criterion({
    flag: '--node <name...>',
    chooses: 'the nodes of these names',
    schema: someOf(text),
    verdict(names) {
      const wanted = new Set(names);
      return (node) => wanted.has(node.metadata.name);
    },
  }),
  selector: criterion({
    flag: '-l, --selector <labels>',
    chooses: 'nodes that match this label selector, as kubectl takes it',
    schema: labelSelector,
    verdict(written) {
      const selector = parseSelector(written);
      return (node) => matchesSelector(selector, node.metadata.labels);
    },
  }),
  kernelOlderThan: criterion({
    flag: '--kernel-older-than <version>',
    chooses: 'nodes whose kernel is older than this version',
    schema: matching(/^\d+([.+-][\w.+~-]*)?$/, 'a kernel version, such as 6.8.0-45'),
    reason: {
      persists: (version, { status }) =>
        `its kernel ${plainText(status?.nodeInfo?.kernelVersion ?? '')} is older than ${version}`,
    },
    verdict: (version) => (node) => runsKernelBefore(node, version),
  }),
  needsReboot: criterion({
    flag: '--needs-reboot <key[=value]>',
    chooses: 'nodes with this label, annotation or condition, given as KEY or KEY=VALUE',
    schema: matching(/^[\w./-]+(=.+)?$/, 'KEY or KEY=VALUE'),
    // Whoever sets the signal takes it away in their own time, so it proves nothing just after a reboot.
    reason: {},
    verdict: (signal) => (node) => asksForReboot(node, signal),
  }),
  uptimeOver: criterion({
    flag: '--uptime-over <duration>',
    chooses: 'nodes that have been up for longer than this, such as 30d',
    schema: scalar(
      (given) => parseDuration(given) || refuse(`${quote(given)} is not a duration above zero, like 30d.`),
    ),
    needs: ['uptime'],
    reason: {},
    verdict: (limit, facts) => async (node) => {
      const { atLeast, unknown } = await facts.uptime(node);
      return atLeast > limit || (unknown !== undefined && { why: `Its uptime is unknown: ${unknown}` });
    },
  }),
  outdated: criterion({
    flag: '--outdated',
    chooses: 'nodes whose group would now launch something else, by launch template, scale-set model or node image',
    schema: onlyTrue,
    needs: ['outdated'],
    reason: { persists: () => 'it is not of the newest template, model or image of its group' },
    verdict: (_, facts) => (node) => facts.outdated(node),
  }),
  rebootRequired: criterion({
    flag: '--reboot-required',
    chooses: 'nodes that say that they need a reboot; a short-lived pod asks each by policy.reboot.required',
    schema: onlyTrue,
    needs: ['sentinel'],
    reason: { persists: () => 'it says that it needs a reboot' },
    verdict: (_, facts) => (node) => facts.sentinel(node),
  }),
};

type Key = keyof typeof CRITERIA;

/** A node must meet every criterion that is set. An empty list of names is set, and chooses none. */
export type Selection = { [K in Key]?: z.output<(typeof CRITERIA)[K]['schema']> };

/** A selection as people write it: every value is text, or `true` for a bare flag. */
export type WrittenSelection = { [K in Key]?: Required<Selection>[K] extends number ? string : Selection[K] };

export const CRITERION_ROWS = Object.entries(CRITERIA) as [Key, Criterion<unknown, keyof Facts>][];

export const selection = section(
  Object.fromEntries(CRITERION_ROWS.map(([key, row]) => [key, row.schema.optional().describe(`Only ${row.chooses}.`)])),
) as z.ZodType<Selection>;

/** Whether judging by this selection reads that fact, and so needs its rights. */
export function needsFact(chosen: Selection, fact: keyof Facts): boolean {
  return CRITERION_ROWS.some(([key, { needs }]) => chosen[key] !== undefined && needs?.includes(fact));
}

/** The criteria that are reasons for the work, if there are any. */
export function reasonsIn(chosen: Selection): Selection | undefined {
  const reasons = CRITERION_ROWS.filter(([key, { reason }]) => reason && chosen[key] !== undefined);
  return reasons.length > 0 ? Object.fromEntries(reasons.map(([key]) => [key, chosen[key]])) : undefined;
}

export interface Persisting {
  /** The reasons that still hold, each as a clause. */
  persisting: string[];
  /** Why others cannot be judged, each in sentences. */
  doubts: string[];
}

/** After a reboot. Each reason must have ended: a sentinel that is gone does not make up for a kernel that is still old. */
export async function findPersisting(chosen: Selection, facts: Facts, node: Node): Promise<Persisting> {
  const found: Persisting = { persisting: [], doubts: [] };
  for (const [key, { reason }] of CRITERION_ROWS) {
    if (chosen[key] === undefined || !reason?.persists) continue;
    const verdict = await judgeBy({ [key]: chosen[key] }, facts)(node);
    if (verdict === true) found.persisting.push(reason.persists(chosen[key], node));
    else if (verdict) found.doubts.push(verdict.why);
  }
  return found;
}

/** One criterion that rules a node out settles it, whatever the others cannot tell. A failed reading settles nothing. */
export function judgeBy(chosen: Selection, facts: Facts): (node: Node) => Promise<Verdict> {
  const tests = CRITERION_ROWS.flatMap(([key, row]) =>
    chosen[key] === undefined ? [] : row.verdict(chosen[key], facts),
  );
  return async (node) => {
    if (isTemporary(node)) return false;
    const doubts: string[] = [];
    for (const test of tests) {
      const verdict = await Promise.resolve(test(node)).catch((error) => ({ why: messageOf(error) }));
      if (verdict === false) return false;
      if (verdict !== true) doubts.push(verdict.why);
    }
    return doubts.length === 0 || { why: `It cannot be judged. ${doubts.join(' ')}` };
  };
}

function runsKernelBefore({ status }: Node, version: string): Verdict {
  const kernel = status?.nodeInfo?.kernelVersion;
  if (!kernel) return { why: 'It reports no kernel version.' };
  const order = compareKernels(kernel, version);
  return Number.isNaN(order)
    ? {
        why: `Its kernel ${plainText(kernel)} cannot be compared with ${version}. Name the version as uname -r prints it on a patched node, and keep other kinds of node out with a selector.`,
      }
    : order < 0;
}

function asksForReboot({ metadata, status }: Node, signal: string): Verdict {
  const [key = '', wanted] = signal.split(/=(.*)/s);
  const counts = (value: unknown) =>
    typeof value === 'string' && (wanted === undefined ? value.toLowerCase() !== 'false' : value === wanted);
  if (counts(metadata.labels?.[key]) || counts(metadata.annotations?.[key])) return true;
  const conditionCounts = wanted === undefined || wanted.toLowerCase() === 'true';
  const state = conditionCounts && status?.conditions?.find(({ type }) => type === key)?.status;
  return state === 'Unknown' ? { why: `Its ${key} condition is Unknown.` } : state === 'True';
}
