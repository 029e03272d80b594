// How the guard's work reaches status, history, notices and Kubernetes Events.

import { ParentClosePolicy, startChild, uuid4, workflowInfo } from '@temporalio/workflow';
import { timestamp } from '../../core/duration.js';
import { ACTION_MEMO, GUARD_MEMO, type GuardAction, type GuardView, type Report } from '../../core/memory/model.js';
import { MOST_NODES_NAMED } from '../../core/run/events.js';
import { abridge } from '../../core/run/limits.js';
import { searchAttributesOf } from '../../core/run/names.js';
import type { StandingInput } from '../../core/run/standing.js';
import { activity } from '../activities.js';
import { publishMemo } from '../publish.js';

const MOST_ACTIONS_SHOWN = 5;
const VIEW_BYTES = 30_000;
const BLANK: GuardView = {
  ...{ observeOnly: false, guarded: 0, evictionsInLastHour: 0, maxEvictionsPerHour: 0 },
  ...{ nodes: [], omitted: 0, actions: [] },
};

/** Does nothing: it holds one action in its memo, for as long as Temporal keeps a finished workflow. */
export async function memoryActionWorkflow(): Promise<void> {}

export async function report(input: StandingInput, { kind, message, pod, ...rest }: Report): Promise<void> {
  const nodes = rest.nodes.slice(0, MOST_NODES_NAMED);
  const [id, at] = [uuid4(), timestamp()];
  const action: GuardAction = { id, at, cluster: input.cluster, kind, nodes, message, pod };
  const where = nodes.length === 1 ? { node: nodes[0] } : { nodes };
  const type = `node.memory-${kind}` as const;
  const severity = kind === 'lifted' || kind === 'observed' ? 'info' : 'warning';
  showView({ actions: [...currentView().actions, action].slice(-MOST_ACTIONS_SHOWN) });
  await Promise.all([
    activity('emit', { summary: type })({ id, type, at, severity, message, pod, ...input, ...where }),
    startChild(memoryActionWorkflow, {
      workflowId: `${input.fleet}/${input.cluster}/memory/${id}`,
      memo: { [ACTION_MEMO]: abridge(action) },
      typedSearchAttributes: searchAttributesOf({ ...input, node: where.node }),
      parentClosePolicy: ParentClosePolicy.ABANDON,
      staticSummary: kind,
    }),
  ]);
}

/** Writes only what has changed, so that a quiet round adds little to the history. */
export function showView(change: Partial<GuardView>): void {
  const view = { ...currentView(), ...change };
  if (JSON.stringify(view) !== JSON.stringify(workflowInfo().memo?.[GUARD_MEMO]))
    publishMemo(GUARD_MEMO, view, VIEW_BYTES);
}

function currentView(): GuardView {
  return (workflowInfo().memo?.[GUARD_MEMO] as GuardView | undefined) ?? BLANK;
}
