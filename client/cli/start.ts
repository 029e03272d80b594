// What `maintain` and `rollout` share: show the plan, ask, start the run or rejoin it, and follow it.
import { type ClusterPlan, digestOf, planCluster } from '../../activities/cluster/plan.js';
import { plainStep } from '../../activities/step.js';
import type { RunRequest } from '../../core/run/request.js';
import { stagesFor } from '../../core/run/stages.js';
import { count } from '../../core/text.js';
import type { ExitCode } from './exit.js';
import { eachCluster, type Scope } from './fleet.js';
import { followRun } from './follow.js';
import type { RunOptions } from './options.js';
import { warnOfOtherRuns } from './other-runs.js';
import { confirm, narrator, note } from './output.js';
import { renderPlans } from './render/plan.js';
import { renderStages } from './render/stages.js';
import { requireMatches } from './request.js';
import { hasTemporal, isDurable, requireDurable, requireFileForOutside, type Session, withSession } from './session.js';

export async function startRun(request: RunRequest, scope: Scope, options: RunOptions): Promise<ExitCode> {
  requireFileForOutside(scope);
  if (options.detach) requireDurable('--detach', scope);
  const durable = isDurable(scope.fleet.name, scope.clusters);
  const say = narrator(options);

  const planAndAsk = async (session?: Session) => {
    const plans = await (session && durable ? askWorkers(session, scope, request) : planHere(scope, request));
    requireMatches(plans, request.selection);
    say(...renderPlans(plans, { brief: true }), '', ...renderStages(stagesFor(scope.fleet, request)));
    await confirm('Go ahead?', options);
  };
  // With no earlier run to rejoin, a mistake is found before any server is installed or started.
  const isFirstUse = !hasTemporal();
  if (isFirstUse) await planAndAsk();

  return withSession(async (session) => {
    const { runs } = session.slipway;
    const same = await runs.findSame(request);
    if (!durable) await warnOfOtherRuns(session, scope, same);
    if (same) {
      say(`${same} was started for the same work and has not ended.`);
      await confirm('Go on with it?', options);
    } else if (!isFirstUse) await planAndAsk(session);

    if (!durable) await session.serve(scope);
    return followRun(session, same ?? (await runs.start(request)), {
      ...options,
      onInterrupt: durable ? 'detach' : 'abort',
    });
  });
}

function planHere(scope: Scope, request: RunRequest): Promise<ClusterPlan[]> {
  return Promise.all(eachCluster(scope, (link) => planCluster(link, plainStep(), request)));
}

async function askWorkers(
  { slipway }: Session,
  { fleet, path, clusters }: Scope,
  request: RunRequest,
): Promise<ClusterPlan[]> {
  const previews = await Promise.all(clusters.map((cluster) => slipway.runs.preview(fleet.name, cluster, request)));
  for (const { plan, digest, omitted, needsRestart } of previews) {
    if (needsRestart)
      note(
        `warning  ${plan.name}: the worker still uses the provider and connection that it started with. Restart it.`,
      );
    if (digest !== digestOf(fleet, plan.name)) {
      note(
        `warning  ${plan.name}: the worker's fleet file differs from ${path}, and the worker's is the one that counts.`,
      );
    }
    if (omitted > 0) plan.warnings.push(`${count(omitted, 'more node')} not shown; slipway plan shows them all.`);
  }
  return previews.map(({ plan }) => plan);
}
