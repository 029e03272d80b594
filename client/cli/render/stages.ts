import { formatDuration } from '../../../core/duration.js';
import type { Stage } from '../../../core/fleet/model.js';

/** The order that an operator says yes to, where there is one to speak of. */
export function renderStages(stages: Stage[]): string[] {
  const described = stages.map(({ name, approval, canary, soak }) => {
    const rules = [
      approval && 'approval',
      canary > 0 && `canary ${canary}`,
      soak > 0 && `soak ${formatDuration(soak)}`,
    ].filter(Boolean);
    return rules.length > 0 ? `${name} (${rules.join(', ')})` : name;
  });
  return described.length > 1 || described[0] !== stages[0]?.name ? [`Stages: ${described.join(' → ')}`, ''] : [];
}
