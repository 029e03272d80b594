import type { ClusterPlan } from '../../../activities/cluster/plan.js';
import { formatDuration } from '../../../core/duration.js';
import type { NodePlan, Reason } from '../../../core/plan/model.js';
import { count } from '../../../core/text.js';

const BRIEF_NODES = 20;
const VERDICT_WIDTH = 'skipped  '.length;
const NARROWEST_TEXT = 40;

interface Layout {
  /** Leaves out the tail of a long list of nodes that have nothing to say. */
  brief: boolean;
  /** Where to wrap. The default is the terminal's width; a pipe gets whole lines, for grep. */
  columns?: number;
}

export function renderPlans(plans: ClusterPlan[], { brief, columns = process.stdout.columns }: Layout): string[] {
  return plans.flatMap((plan, index) => [...(index > 0 ? [''] : []), ...renderPlan(plan, { brief, columns })]);
}

function renderPlan(plan: ClusterPlan, { brief, columns }: Layout): string[] {
  const { nodes } = plan;
  const shown = nodes.filter(
    (node, index) => !brief || index < BRIEF_NODES || node.verdict !== 'ready' || usesRemedy(node),
  );
  const width = Math.max(0, ...shown.map((node) => node.name.length));
  const say = (label: string, text: string) => hang(margin(label), text, columns);
  const unchecked = uncheckedOf(plan);
  return [
    headline(plan),
    ...shown.flatMap((node) => renderNode(node, width, columns)),
    ...(shown.length < nodes.length ? say('ready', `and ${nodes.length - shown.length} more`) : []),
    ...plan.warnings.flatMap((warning) => say('warning', warning)),
    ...(unchecked.length > 0 ? hang('  ', `Not checked: ${unchecked.join('; ')}`, columns) : []),
  ];
}

function headline({ name, action, nodes, budget, estimate }: ClusterPlan): string {
  const amountOf = (verdict: NodePlan['verdict']) => nodes.filter((node) => node.verdict === verdict).length;
  const verdicts = (['ready', 'blocked', 'skipped'] as const).flatMap((verdict) =>
    amountOf(verdict) > 0 ? `${amountOf(verdict)} ${verdict}` : [],
  );
  const order = amountOf('ready') > 1 ? ` in this order, ${budget} at a time` : '';
  const pace = estimate > 0 ? `; ${action}${order}, about ${formatDuration(estimate)}` : '';
  return `${name}: ${verdicts.join(', ') || 'no node is due'}${pace}`;
}

function renderNode(node: NodePlan, width: number, columns: number | undefined): string[] {
  const { name, verdict, reasons, warnings, podsToEvict, estimate } = node;
  const say = (label: string, who: string, text: string) =>
    hang(`${margin(label)}${who.padEnd(width)}  `, text, columns);
  const explain = (label: string, { message, remedy }: Reason) => [
    // The node has a column of its own.
    ...say(label, name, message.startsWith(`${name}: `) ? message.slice(name.length + 2) : message),
    ...(remedy ? say('', '', remedy) : []),
  ];
  if (verdict !== 'ready') {
    // Warnings describe a drain that will not happen, and would bury its reasons. The JSON has them.
    return reasons.flatMap((reason) => explain(verdict, reason));
  }
  return [
    ...say('ready', name, `${count(podsToEvict, 'pod')} to evict, about ${formatDuration(estimate)}`),
    ...warnings.flatMap((warning) => explain(isRemedy(warning) ? 'remedy' : 'warning', warning)),
  ];
}

/** A caveat that gives its cause stands for the same one without. */
function uncheckedOf({ unchecked, nodes }: ClusterPlan): string[] {
  const ofNodes = new Set(nodes.flatMap((node) => node.unchecked));
  const rest = [...ofNodes].filter((item) => !unchecked.some((caveat) => caveat.startsWith(item)));
  return [...rest, ...unchecked];
}

function usesRemedy({ warnings }: NodePlan): boolean {
  return warnings.some(isRemedy);
}

function isRemedy({ code }: Reason): boolean {
  return ['add-replica', 'add-node', 'accept-downtime'].includes(code);
}

function margin(label: string): string {
  return `  ${label.padEnd(VERDICT_WIDTH)}`;
}

/** Wraps the text beside its prefix. */
function hang(prefix: string, text: string, columns: number | undefined): string[] {
  if (!columns) return [prefix + text];
  const room = Math.max(NARROWEST_TEXT, columns - prefix.length - 1);
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [];
  return lines.map((line, index) => (index === 0 ? prefix : ' '.repeat(prefix.length)) + line);
}
