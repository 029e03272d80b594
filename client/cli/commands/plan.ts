import { requireOneNameEach } from '../../binding.js';
import { type ClusterPlan, planHere } from '../../clusters/plan.js';
import { loadScope } from '../../scope.js';
import { EXIT, type ExitCode } from '../exit.js';
import { show } from '../output.js';
import { renderPlans } from '../render/plan.js';
import { type RunOptions, workFor } from '../request.js';

export async function plan(nodes: string[], options: RunOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  const plans = await planHere(scope, workFor(scope, options, nodes));
  requireOneNameEach(plans);
  const clusters = plans.map(({ missing: _, selectorMatches: __, otherNames: ___, ...cluster }) => cluster);
  show(options, { clusters }, () => renderPlans(plans, { brief: false }));
  return plans.some(leavesNodesOut) ? EXIT.blocked : EXIT.done;
}

function leavesNodesOut({ nodes, unjudged = [] }: ClusterPlan): boolean {
  return unjudged.length > 0 || nodes.some(({ verdict }) => verdict === 'blocked');
}
