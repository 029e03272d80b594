// The clusters' plans as one: what `slipway plan -o json` prints.
import type { ClusterPlan } from '../activities/cluster/plan.js';
import type { Stage } from '../core/fleet/model.js';
import { type Forecast, forecastOf } from '../core/forecast/index.js';
import { count } from '../core/text.js';
import { ask } from './questions.js';
import type { Work } from './request.js';
import type { Slipway } from './slipway.js';

export interface FleetPlan {
  clusters: Omit<ClusterPlan, 'missing' | 'selectorMatches' | 'agenda' | 'otherNames'>[];
  forecast: Forecast;
}

export function fleetPlanOf(stages: Stage[], plans: ClusterPlan[]): FleetPlan {
  const ahead = stages.map(({ name, soak, approval, clusters }, index) => {
    const before = plans.filter((plan) => stages[index - 1]?.clusters.includes(plan.name));
    return {
      name,
      soak,
      needsApproval: Boolean(approval) || before.some(skipsNodes),
      clusters: plans.filter((plan) => clusters.includes(plan.name)),
    };
  });
  return {
    clusters: plans.map(({ missing: _, selectorMatches: __, agenda: ___, otherNames: ____, ...cluster }) => cluster),
    forecast: forecastOf(ahead, Date.now()),
  };
}

/** With the workers' fleet file and credentials. */
export async function askForPlan({ client, runs }: Slipway, work: Work): Promise<FleetPlan> {
  const stages = await ask(client, { fleet: work.fleet }, 'listStages', work);
  const plans = stages
    .flatMap(({ clusters }) => clusters)
    .map(async (name) => {
      const { plan, omitted } = await runs.preview(work.fleet, name, work, { justStarted: true });
      if (omitted > 0) plan.warnings.push(`${count(omitted, 'more node')} not shown; slipway plan shows them all.`);
      return plan;
    });
  const { requireMatches } = await import('./clusters/plan.js');
  return fleetPlanOf(stages, requireMatches(await Promise.all(plans), work));
}

function skipsNodes({ nodes, unjudged = [] }: ClusterPlan): boolean {
  return unjudged.length > 0 || nodes.some(({ verdict }) => verdict !== 'ready');
}
