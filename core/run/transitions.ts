// How a cluster's progress changes as nodes start and end, and as operators give orders.
import { shorten } from '../text.js';
import { describeVersion, isOfAPool, isSame, isUntested, type Version } from '../versions.js';
import { haltsRun, type NodeSummary, type Outcome } from './node.js';
import {
  type ClusterProgress,
  type Control,
  type InFlight,
  LEFT_OUT,
  type Survey,
  type Unfinished,
} from './progress.js';

const SUMMARIES_KEPT = 25;
const MESSAGE_LENGTH = 1000;

export function newProgress({ unknown, ...survey }: Survey, canary: number, tested: Version[]): ClusterProgress {
  const progress: ClusterProgress = {
    ...survey,
    total: unknown.length + survey.waves.reduce((sum, { nodes }) => sum + nodes.length, 0),
    canary: survey.canary ?? canary,
    tested,
    untested: [],
    control: freeRein(),
    inFlight: [],
    counts: {},
    later: [],
    lastPass: false,
    skipped: [],
    leftOut: [],
    unfinished: [],
    retrying: [],
    recent: [],
    problems: [],
    budgetStuck: false,
  };
  for (const { node, why } of unknown) settle(progress, leftOut(node, why));
  return progress;
}

export function isOver({ control, inFlight, waves }: ClusterProgress): boolean {
  return inFlight.length === 0 && (control.stop !== undefined || waves.length === 0);
}

export function isQueued({ waves, later }: ClusterProgress, node: string): boolean {
  return later.includes(node) || waves.some(({ nodes }) => nodes.includes(node));
}

export function launch(progress: ClusterProgress, node: string, isAhead?: true): InFlight {
  const entry = { node, isAhead };
  dequeue(progress, node);
  progress.inFlight.push(entry);
  return entry;
}

export function isOut({ retrying }: ClusterProgress, node: string): boolean {
  return retrying.some((entry) => entry.node === node && entry.isOut);
}

export function toleratedIn({ unfinished }: ClusterProgress): number {
  return unfinished.filter(({ isTolerated }) => isTolerated).length;
}

export function leftOut(node: string, why: string): NodeSummary {
  return { node, outcome: 'skipped', code: LEFT_OUT, message: why };
}

/** Takes a node's result, whether it was in flight or never started. */
export function settle(progress: ClusterProgress, result: NodeSummary): void {
  const { node, outcome } = result;
  const isUnwanted = outcome === 'skipped' && progress.inFlight.some((entry) => entry.node === node && entry.skip);
  const again = isUnwanted || (result.again === 'last' && progress.lastPass) ? undefined : result.again;
  const summary = { ...result, again, code: isUnwanted ? LEFT_OUT : result.code };
  dequeue(progress, node);
  const wasAhead = progress.inFlight.some((entry) => entry.node === node && entry.isAhead);
  progress.isAheadOff = wasAhead || result.code === 'held-back' || undefined;
  progress.inFlight = progress.inFlight.filter((entry) => entry.node !== node);
  progress.recent = keepLatest(progress.recent, summary);
  // A successor is the run's own work, and no newcomer that it has missed.
  if (result.replacedBy) progress.youngest.names.push(result.replacedBy);
  if (result.code === 'budget' || outcome === 'done') progress.budgetStuck = outcome !== 'done';
  // One that was left alone has proven nothing, so the next node takes its role.
  if (result.code === 'not-due') progress.canary++;
  // A node that stands down was back in service after all.
  for (const entry of progress.retrying) if (entry.node === node && again) entry.isOut = false;

  if (again === 'when-open' && progress.waves[0]) progress.waves[0].nodes.unshift(node);
  else if (again) progress.later.push(node);
  else conclude(progress, summary);
  advance(progress);
}

/** Returns whether the node is the first to boot into a version that neither an earlier stage nor an operator vouches for. */
export function noteUntested(
  progress: ClusterProgress,
  { node, before, after, offered, replacedBy }: NodeSummary,
): boolean {
  const known = [...progress.tested, ...progress.untested.map(({ version }) => version)];
  if (offered && !known.some((version) => isSame(version, offered))) {
    progress.untested.push({ node, version: offered });
    return true;
  }
  if (!before || !after || !isUntested(before, after, known)) return false;
  progress.untested.push({
    node: replacedBy ?? node,
    version: { family: after.family, kernel: after.kernel, osImage: after.osImage },
  });
  return true;
}

export function describeUntested({ untested }: ClusterProgress): string[] {
  return untested.map(
    ({ node, version }) =>
      `${node} ${isOfAPool(version) ? 'would get' : 'booted into'} ${describeVersion(version)}, which no earlier stage ran.`,
  );
}

export function obey(progress: ClusterProgress, control: Control): void {
  const stop = control.stop === 'abort' ? 'abort' : (progress.control.stop ?? control.stop);
  if (progress.needsResume && control.resumes > progress.control.resumes) {
    progress.needsResume = false;
    progress.tested.push(...progress.untested.splice(0).map(({ version }) => version));
  }
  progress.control = { ...(control.sequence > progress.control.sequence ? control : progress.control), stop };
}

/** Gives a skipped node another turn, after the others. */
export function requeue(progress: ClusterProgress, node: string): void {
  const list = [progress.skipped, progress.leftOut].find((nodes) => nodes.includes(node));
  if (!list) return;
  list.splice(list.indexOf(node), 1);
  if (list === progress.leftOut) progress.insisted = [...(progress.insisted ?? []), node];
  forget(progress, node, 'skipped');
  progress.later.push(node);
  advance(progress);
}

/** Where a retry starts: first what went wrong (or `only` that node of those), then what never had its turn. */
export function forRetry(ended: ClusterProgress, only?: string, reboot?: boolean): ClusterProgress {
  const progress: ClusterProgress = {
    ...structuredClone(ended),
    control: freeRein(),
    needsResume: false,
    stale: 'snapshot',
    // A notice of work that was called off before it began no longer stands.
    notBefore: ended.startedAt && ended.notBefore,
    startedAt: undefined,
    waitingSince: undefined,
    waitTold: undefined,
  };
  const isChosen = (node: string) => only === undefined || node === only;
  const outFirst = (a: Unfinished, b: Unfinished) => Number(b.isOut) - Number(a.isOut);
  const chosen = progress.unfinished.filter(({ node }) => isChosen(node)).sort(outFirst);
  progress.unfinished = progress.unfinished.filter(({ node }) => !isChosen(node));
  progress.retrying.push(
    ...chosen.map(({ outcome, isTolerated: _, ...entry }) =>
      reboot && outcome === 'quarantined' ? { ...entry, reboot } : entry,
    ),
  );
  progress.recent = progress.recent.filter(({ outcome }) => outcome === 'done' || outcome === 'gone');
  progress.budgetStuck = false;
  for (const { node, outcome } of chosen) forget(progress, node, outcome);
  if (chosen.length > 0)
    progress.waves.unshift({ nodes: chosen.map(({ node }) => node), oneAtATime: true, canary: false });
  for (const node of only === undefined ? ended.skipped : [only]) requeue(progress, node);
  return progress;
}

function freeRein(): Control {
  return { paused: false, sequence: 0, resumes: 0 };
}

function conclude(progress: ClusterProgress, summary: NodeSummary): void {
  const { node, outcome } = summary;
  const staysOut = outcome === 'quarantined' || summary.after !== undefined || isOut(progress, node);
  progress.counts[outcome] = (progress.counts[outcome] ?? 0) + 1;
  progress.retrying = progress.retrying.filter((entry) => entry.node !== node);
  if (outcome !== 'done' && outcome !== 'gone') progress.problems = keepLatest(progress.problems, summary);
  if (outcome === 'skipped') (summary.code === LEFT_OUT ? progress.leftOut : progress.skipped).push(node);
  if (outcome !== 'aborted' && !haltsRun(outcome)) return;
  // One that is not fixed is back in service, and its reboot counts for nothing.
  const startsAfresh = summary.code === 'still-due' || summary.code === 'unjudged';
  // A policy that an earlier release stored has no allowance.
  if (summary.isPutBack && !startsAfresh && toleratedIn(progress) < (progress.policy.tolerateFailures ?? 0)) {
    progress.unfinished.push({ node, outcome, isOut: false, before: summary.before, isTolerated: true });
    return;
  }
  progress.unfinished.push({
    node,
    outcome,
    ...(startsAfresh ? { isOut: false } : { before: summary.before, isOut: staysOut }),
  });
  progress.control.stop ??= outcome === 'aborted' ? 'abort' : 'halt';
}

/** A wave ends only when its last node has, which is what keeps zones and canaries apart. */
function advance(progress: ClusterProgress): void {
  if (progress.inFlight.length > 0) return;
  progress.waves = progress.waves.filter(({ nodes }) => nodes.length > 0);
  if (progress.waves.length > 0 || progress.later.length === 0) return;
  progress.waves = [{ nodes: progress.later, oneAtATime: true, canary: false }];
  progress.later = [];
  progress.lastPass = true;
}

function dequeue(progress: ClusterProgress, node: string): void {
  for (const nodes of [...progress.waves.map((wave) => wave.nodes), progress.later]) {
    const index = nodes.indexOf(node);
    if (index >= 0) nodes.splice(index, 1);
  }
}

function forget(progress: ClusterProgress, node: string, outcome: Outcome): void {
  progress.counts[outcome] = (progress.counts[outcome] ?? 1) - 1 || undefined;
  progress.problems = progress.problems.filter((problem) => problem.node !== node);
}

function keepLatest(summaries: NodeSummary[], { id, node, outcome, code, again, message }: NodeSummary): NodeSummary[] {
  const brief = { id, node, outcome, code, again, message: message && shorten(message, MESSAGE_LENGTH) };
  return [...summaries.filter((summary) => summary.node !== node), brief].slice(-SUMMARIES_KEPT);
}
