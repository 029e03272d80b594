import { type ClusterPlan, digestOf, planCluster } from '../../activities/cluster/plan.js';
import { plainStep } from '../../activities/step.js';
import { UsageError } from '../../core/errors.js';
import { count } from '../../core/text.js';
import type { Work } from '../request.js';
import type { Runs } from '../runs.js';
import type { Scope } from '../scope.js';
import { eachCluster } from './each.js';

export type { ClusterPlan };

/** With this machine's fleet file and credentials. */
export async function planHere(scope: Scope, work: Work): Promise<ClusterPlan[]> {
  return requireMatches(await Promise.all(eachCluster(scope, (link) => planCluster(link, plainStep(), work))), work);
}

/** With the workers' own. `warn` hears where those differ from this machine's. */
export async function askWorkers(
  runs: Runs,
  { fleet, path = 'the defaults', clusters }: Scope,
  work: Work,
  warn: (text: string) => void,
  options?: { justStarted: boolean },
): Promise<ClusterPlan[]> {
  const plans = clusters.map(async (name) => {
    const { plan, digest, omitted, needsRestart } = await runs.preview(fleet.name, name, work, options);
    if (needsRestart)
      warn(`${name}: the worker still uses the provider and connection that it started with. Restart it.`);
    if (digest !== digestOf(fleet, name))
      warn(`${name}: the worker's fleet file differs from ${path}, and the worker's is the one that counts.`);
    if (omitted > 0) plan.warnings.push(`${count(omitted, 'more node')} not shown; slipway plan shows them all.`);
    return plan;
  });
  return requireMatches(await Promise.all(plans), work);
}

/** A name or a selector that fits nothing is more likely a mistake than a wish. */
function requireMatches(plans: ClusterPlan[], { selection: { nodes = [], selector } }: Work): ClusterPlan[] {
  const where = plans.map(({ name }) => name).join(' or ');
  const unknown = nodes.flatMap((node) => {
    const misses = plans.flatMap(({ missing }) => missing.filter(({ name }) => name === node));
    const hint = misses.find(({ suggestion }) => suggestion)?.suggestion ?? ' kubectl get nodes lists them.';
    return misses.length === plans.length ? `There is no node "${node}" in ${where}.${hint}` : [];
  });
  if (unknown.length > 0) throw new UsageError(unknown.join('\n'));
  if (plans.some(({ selectorMatches }) => selectorMatches)) return plans;
  throw new UsageError(`No node in ${where} matches "${selector}". Compare with kubectl get nodes --show-labels.`);
}
