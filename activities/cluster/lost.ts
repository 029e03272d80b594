import { Context } from '@temporalio/activity';
import type { Configured } from '../../core/fleet/configured.js';
import { nodeWorkflowId } from '../../core/run/names.js';
import { type NodeSummary, summarize } from '../../core/run/node.js';
import type { InFlight } from '../../core/run/progress.js';
import { findExecution, firstRunOf } from '../executions.js';
import type { Step } from '../step.js';

/** Nodes whose workflow has ended without telling its cluster, as when somebody terminates it in the Temporal UI. */
export async function findLost(link: Configured, step: Step, inFlight: InFlight[]): Promise<NodeSummary[]> {
  const lost: NodeSummary[] = [];
  for (const { node, id } of inFlight) {
    const workflowId = nodeWorkflowId(link.fleet().name, link.name, node);
    const ended = id && (await step.findEnded({ id: await afterResets(workflowId, id), workflowId }));
    if (!ended) continue;
    const message = `${node} was left behind: its workflow was terminated. Run slipway recover ${node} --cluster ${link.name}.`;
    const { record } = ended;
    lost.push(
      record?.outcome
        ? { ...summarize(record), id }
        : { id, node, outcome: 'failed', code: 'left-behind', message, before: record?.before },
    );
  }
  return lost;
}

/** The execution that does the work of `id` now. */
async function afterResets(workflowId: string, id: string): Promise<string> {
  const { client } = Context.current();
  const [first, latest] = await Promise.all([findExecution(client, workflowId, id), findExecution(client, workflowId)]);
  const isOvertaken = first?.status.name === 'CONTINUED_AS_NEW';
  return latest && !isOvertaken && firstRunOf(latest) === id ? latest.runId : id;
}
