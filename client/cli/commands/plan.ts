import { planCluster } from '../../../activities/cluster/plan.js';
import { plainStep } from '../../../activities/step.js';
import { EXIT, type ExitCode } from '../exit.js';
import { eachCluster, loadScope } from '../fleet.js';
import type { RunOptions } from '../options.js';
import { show } from '../output.js';
import { renderPlans } from '../render/plan.js';
import { requestFor, requireMatches } from '../request.js';

export async function plan(nodes: string[], options: RunOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  const isNamed = nodes.length > 0;
  const request = requestFor(isNamed ? 'maintain' : 'rollout', scope, {
    ...options,
    node: isNamed ? nodes : undefined,
  });
  const plans = await Promise.all(eachCluster(scope, (link) => planCluster(link, plainStep(), request)));
  requireMatches(plans, request.selection);

  const clusters = plans.map(({ missing: _, selectorMatches: __, ...cluster }) => cluster);
  show(options, { clusters }, () => renderPlans(plans, { brief: false }));
  const isBlocked = plans.some(
    ({ nodes, unjudged }) => unjudged?.length || nodes.some(({ verdict }) => verdict === 'blocked'),
  );
  return isBlocked ? EXIT.blocked : EXIT.done;
}
