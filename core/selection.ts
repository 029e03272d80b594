import { UsageError } from './errors.js';
import type { Selection } from './fleet/model.js';
import { compareKernels, isKernelVersion } from './kernel.js';
import type { Node } from './objects/kinds.js';
import { isTemporary } from './objects/nodes.js';
import { matchesSelector, parseSelector } from './objects/selectors.js';
import { plainText } from './text.js';

export { compareKernels, kernelMatches } from './kernel.js';

export interface Facts {
  now: number;
  /** In epoch milliseconds, by node name. */
  bootTimes: ReadonlyMap<string, number>;
}

export interface Selected {
  due: Node[];
  /** Nodes that no condition rules out, but one cannot judge. They are neither due nor fine. */
  unknown: { node: string; why: string }[];
}

type Verdict = boolean | { why: string };
type Test = (node: Node) => Verdict;

/** The nodes that meet every condition that is set. An empty list of names is set, and chooses none. */
export function selectNodes(nodes: Node[], selection: Selection, facts: Facts): Selected {
  const tests = testsFor(selection, facts);
  const selected: Selected = { due: [], unknown: [] };
  for (const node of nodes) {
    const verdicts = tests.map((test) => test(node));
    if (verdicts.includes(false)) continue;
    const doubts = verdicts.flatMap((verdict) => (typeof verdict === 'object' ? [verdict.why] : []));
    if (doubts.length === 0) selected.due.push(node);
    else selected.unknown.push({ node: node.metadata.name, why: doubts.join(' ') });
  }
  return selected;
}

function testsFor({ nodes, selector, uptimeOver, kernelOlderThan, needsReboot }: Selection, facts: Facts): Test[] {
  const tests: Test[] = [(node) => !isTemporary(node)];
  if (nodes !== undefined) tests.push(isNamed(nodes));
  if (selector !== undefined) tests.push(hasLabels(selector));
  if (uptimeOver !== undefined) tests.push(bootedBefore(facts.now - uptimeOver, facts.bootTimes));
  if (kernelOlderThan !== undefined) tests.push(runsKernelBefore(kernelOlderThan));
  if (needsReboot !== undefined) tests.push(asksForReboot(needsReboot));
  return tests;
}

function isNamed(names: string[]): Test {
  const wanted = new Set(names);
  return (node) => wanted.has(node.metadata.name);
}

function hasLabels(text: string): Test {
  const selector = parseSelector(text);
  return (node) => matchesSelector(selector, node.metadata.labels ?? {});
}

function bootedBefore(moment: number, bootTimes: Facts['bootTimes']): Test {
  return (node) => {
    const booted = bootTimes.get(node.metadata.name) ?? Number.NaN;
    return booted > 0 ? booted < moment : { why: 'Its uptime is unknown.' };
  };
}

function runsKernelBefore(version: string): Test {
  if (!isKernelVersion(version)) {
    throw new UsageError(`"${plainText(version)}" is not a kernel version. Write it as 6.8.0-45 or 10.0.20348.2700.`);
  }
  return (node) => {
    const kernel = node.status?.nodeInfo?.kernelVersion;
    if (!kernel) return { why: 'It reports no kernel version.' };
    const order = compareKernels(kernel, version);
    return Number.isNaN(order)
      ? { why: `Its kernel ${plainText(kernel)} cannot be compared with ${version}.` }
      : order < 0;
  };
}

function asksForReboot(signal: string): Test {
  const [key = '', wanted] = signal.split(/=(.*)/s);
  const counts = (value: unknown) =>
    typeof value === 'string' && (wanted === undefined ? value.toLowerCase() !== 'false' : value === wanted);
  const conditionCounts = wanted === undefined || wanted.toLowerCase() === 'true';
  return ({ metadata, status }) => {
    if (counts(metadata.labels?.[key]) || counts(metadata.annotations?.[key])) return true;
    const state = conditionCounts && status?.conditions?.find(({ type }) => type === key)?.status;
    return state === 'Unknown' ? { why: `Its ${key} condition is Unknown.` } : state === 'True';
  };
}
