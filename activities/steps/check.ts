import { calendarOf, findClosed } from '../../core/admission.js';
import type { Remedy } from '../../core/fleet/model.js';
import { ownPlace } from '../../core/ledger.js';
import type { Node } from '../../core/objects/kinds.js';
import { TEMPORARY_ANNOTATION } from '../../core/objects/nodes.js';
import { Planner } from '../../core/plan/index.js';
import type { NodePlan } from '../../core/plan/model.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { type Boot, bootOf } from '../../core/versions.js';
import { readNode, setEntry } from '../../kubernetes/marks.js';
import { listPodsOn } from '../../kubernetes/view.js';
import { factsOf, trafficOf } from '../cluster/facts.js';
import type { ClusterLink } from '../cluster-link.js';
import type { Step } from '../step.js';

export interface Checked {
  plan: NodePlan;
  uid: string;
  boot: Boot;
}

/** Plans the node on fresh state, and changes nothing. Once the node has its place, the calendar has a say too. */
export async function check(link: ClusterLink, step: Step, job: NodeJob): Promise<Checked> {
  const { node, planner, ledger } = await lookAfresh(link, job);
  const facts = { ...(await factsOf(link, node, job)), placed: Object.keys(ledger.places) };
  const plan = planner.plan(job.node, { ...facts, ...(await trafficOf(link, step, node)) });

  if (plan.verdict === 'ready' && ownPlace(ledger, job)) {
    const calendar = calendarOf(link.settings, ledger.freezes, job.overrides);
    const closed = findClosed(link.name, calendar, link.clock.now(), job.policy.nodeDuration ?? plan.estimate);
    if (closed) throw new StandDownError(closed.reason);
  }
  return { plan, uid: node.metadata.uid, boot: bootOf(node) };
}

/** Plans what is left of a drain that has begun, with only these remedies. */
export async function planTheRest(link: ClusterLink, job: NodeJob, remedies: Remedy[]): Promise<NodePlan> {
  // The planner leaves temporary nodes out, and they are drained too.
  const asOrdinary = (node: Node) => setEntry(node, 'annotations', TEMPORARY_ANNOTATION, null);
  const { planner, ledger } = await lookAfresh(link, job, asOrdinary);
  return planner.plan(job.node, {
    policy: { ...job.policy, drain: { ...job.policy.drain, remedies } },
    ...{ named: true, ours: true, now: link.clock.now(), canAddNode: false, placed: Object.keys(ledger.places) },
  });
}

/** The rest of the cluster comes from watches; the node itself, its pods and the ledger are read anew. */
async function lookAfresh(link: ClusterLink, job: NodeJob, amend?: (node: Node) => void) {
  const [node, pods, { state }, ledger] = await Promise.all([
    readNode(link.api, job),
    listPodsOn(link.api, job.node),
    link.view.state(),
    link.ledger.read(),
  ]);
  amend?.(node);
  const planner = new Planner({
    ...state,
    nodes: [node, ...state.nodes.filter(({ metadata }) => metadata.name !== job.node)],
    pods: [...pods, ...state.pods.filter(({ spec }) => spec.nodeName !== job.node)],
  });
  return { node, planner, ledger };
}
