import { isOver } from '../status.js';
import type { Scope } from './fleet.js';
import { note } from './output.js';
import { isAttended, type Session } from './session.js';

/**
 * A command's own worker serves whatever waits on its queues, last week's killed run included. Returns whether there is
 * such a run, apart from `own`.
 */
export async function warnOfOtherRuns(
  { slipway }: Session,
  { fleet, clusters }: Scope,
  own?: string,
): Promise<boolean> {
  if (isAttended(fleet.name, clusters)) return false;
  const others = (await slipway.runs.list(fleet.name, 0)).filter(
    (run) => run.id !== own && !isOver(run) && (run.request.clusters?.some((name) => clusters.includes(name)) ?? true),
  );
  for (const { id } of others)
    note(`warning  ${id} has not ended, and would go on while this command runs. To end it: slipway abort ${id}`);
  return others.length > 0;
}
