import { nodeWorkflowId } from '../../core/run/names.js';
import { type NodeSummary, summarize } from '../../core/run/node.js';
import type { InFlight } from '../../core/run/progress.js';
import type { ClusterLink } from '../cluster-link.js';
import type { Step } from '../step.js';

/** Nodes whose workflow has ended without telling its cluster, as when somebody terminates it in the Temporal UI. */
export async function findLost(link: ClusterLink, step: Step, inFlight: InFlight[]): Promise<NodeSummary[]> {
  const lost: NodeSummary[] = [];
  for (const { node, id } of inFlight) {
    const ended = id && (await step.findEnded({ id, workflowId: nodeWorkflowId(link.fleet().name, link.name, node) }));
    if (!ended) continue;
    const message = `${node} was left behind: its workflow was terminated. Run slipway recover ${node} --cluster ${link.name}.`;
    const { record } = ended;
    lost.push(
      record?.outcome
        ? summarize(record)
        : { id, node, outcome: 'failed', code: 'left-behind', message, before: record?.before },
    );
  }
  return lost;
}
