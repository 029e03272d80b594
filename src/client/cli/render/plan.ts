import type { ClusterPlan } from '../../../activities/cluster/plan.js';
import { formatDuration } from '../../../core/duration.js';
import type { NodePlan } from '../../../core/plan/model.js';
import { count } from '../../../core/text.js';

const BRIEF_NODES = 20;
const VERDICT_WIDTH = 'skipped  '.length;

/** `brief` leaves out the tail of a long list of nodes that have nothing to say. */
export function renderPlans(plans: ClusterPlan[], { brief }: { brief: boolean }): string[] {
  return plans.flatMap((plan, index) => [...(index > 0 ? [''] : []), ...renderPlan(plan, brief)]);
}

function renderPlan(plan: ClusterPlan, brief: boolean): string[] {
  const { name, action, nodes, budget, estimate } = plan;
  const verdicts = (['ready', 'blocked', 'skipped'] as const).flatMap((verdict) => {
    const amount = nodes.filter((node) => node.verdict === verdict).length;
    return amount > 0 ? `${amount} ${verdict}` : [];
  });
  const pace = estimate > 0 ? `; ${action} in this order, ${budget} at a time, about ${formatDuration(estimate)}` : '';
  const shown = nodes.filter((node, index) => !brief || index < BRIEF_NODES || node.verdict !== 'ready');
  const width = Math.max(0, ...shown.map((node) => node.name.length));
  const unchecked = new Set([...plan.unchecked, ...nodes.flatMap((node) => node.unchecked)]);
  return [
    `${name}: ${verdicts.join(', ') || 'no node is due'}${pace}`,
    ...shown.flatMap((node) => renderNode(node, width)),
    ...(shown.length < nodes.length ? [entry('ready', `and ${nodes.length - shown.length} more`)] : []),
    ...plan.warnings.map((warning) => entry('warning', warning)),
    ...[...unchecked].map((item) => entry('', `Not checked: ${item}`)),
  ];
}

function renderNode({ name, verdict, reasons, warnings, podsToEvict, estimate }: NodePlan, width: number): string[] {
  const said = (label: string, { message, remedy }: NodePlan['reasons'][number]) => [
    entry(label, `${name.padEnd(width)}  ${message}`),
    ...(remedy ? [entry('', `${''.padEnd(width)}  ${remedy}`)] : []),
  ];
  const ready = entry(
    'ready',
    `${name.padEnd(width)}  ${count(podsToEvict, 'pod')} to evict, about ${formatDuration(estimate)}`,
  );
  return [
    ...(verdict === 'ready' ? [ready] : reasons.flatMap((reason) => said(verdict, reason))),
    ...warnings.flatMap((warning) => said('warning', warning)),
  ];
}

function entry(label: string, text: string): string {
  return `  ${label.padEnd(VERDICT_WIDTH)}${text}`;
}
