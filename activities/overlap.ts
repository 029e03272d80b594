import { Context } from '@temporalio/activity';
import { reasonFor } from '../core/reason.js';
import { STATUS_MEMO } from '../core/run/names.js';
import { StandDownError } from '../core/run/node.js';
import { queryFor } from '../core/run/query.js';
import type { RunRequest } from '../core/run/request.js';
import type { RunState } from '../core/run/state.js';
import { findExecution } from './executions.js';

/** A Temporal Schedule skips a firing only for runs that it started itself, and a retried run is not among them. */
export async function refuseOverlap({ fleet, schedule }: RunRequest): Promise<void> {
  if (schedule === undefined) return;
  const { client, info } = Context.current();
  const query = queryFor('rolloutWorkflow', { fleet, running: true });
  for await (const { workflowId: other, memo } of client.workflow.list({ query })) {
    if (other === info.workflowExecution?.workflowId) continue;
    if ((memo?.[STATUS_MEMO] as Partial<RunState> | undefined)?.request?.schedule !== schedule) continue;
    // The list lags behind a run's end.
    if ((await findExecution(client, other))?.status.name !== 'RUNNING') continue;
    const message = `This firing is skipped, as ${other} is still going.`;
    throw new StandDownError(
      reasonFor({ code: 'overlap' }, { subject: schedule, message, remedy: 'See slipway status.' }),
    );
  }
}
