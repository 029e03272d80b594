import { calendarOf, findClosed } from '../../core/admission.js';
import { SECOND } from '../../core/duration.js';
import type { Remedy } from '../../core/fleet/model.js';
import { ownPlace } from '../../core/ledger.js';
import type { Node } from '../../core/objects/kinds.js';
import { TEMPORARY_ANNOTATION } from '../../core/objects/nodes.js';
import { Planner } from '../../core/plan/index.js';
import type { NodePlan } from '../../core/plan/model.js';
import type { Reason } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { type Boot, bootOf } from '../../core/versions.js';
import type { Kube } from '../../kubernetes/kube.js';
import { readNode, setEntry } from '../../kubernetes/marks.js';
import { listPodsOn } from '../../kubernetes/view.js';
import { factsOf, type Traffic, trafficOf } from '../cluster/facts.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, TimedOutError, waitFor } from '../step.js';

export interface Checked {
  plan: NodePlan;
  uid: string;
  boot: Boot;
}

const PLAN_AGAIN_EVERY = 2 * SECOND;
const NEXT = 'Nothing, if that ends by itself. Otherwise see slipway plan.';

/** Plans the node on fresh state, and changes nothing. Once the node has its place, the calendar has a say too. */
export async function check(link: ClusterLink, step: Step, job: NodeJob): Promise<Checked> {
  const { node, plan, ledger } = await planInTurn(link, step, job);
  if (plan.verdict === 'ready' && ownPlace(ledger, job)) {
    link.requireListed();
    await link.confirmIdentity();
    const calendar = calendarOf(link.settings, ledger.freezes, job.overrides);
    const closed = findClosed(link.name, calendar, link.clock.now(), job.policy.nodeDuration ?? plan.estimate);
    if (closed) throw new StandDownError(closed.reason);
  }
  return { plan, uid: node.metadata.uid, boot: bootOf(node) };
}

/** Waits, with the node untouched, for what is expected to pass. After `drain.timeout` the node is blocked. */
async function planInTurn(link: ClusterLink, step: Step, job: NodeJob) {
  const planNow = async (known?: Traffic) => {
    const { node, planner, ledger } = await lookAfresh(link, job);
    const traffic = known ?? (await trafficOf(link, step, node));
    const facts = { ...(await factsOf(link, node, job)), ...traffic, shutAtStart: job.shutAtStart };
    return { node, ledger, traffic, plan: planner.plan(job.node, { ...facts, placed: Object.keys(ledger.places) }) };
  };
  let planned = await planNow();
  if (passingIn(planned.plan).length === 0) return planned;

  const { timeout } = job.policy.drain;
  const options = { deadline: Date.now() + timeout, poll: Math.min(PLAN_AGAIN_EVERY, timeout / 20), next: NEXT };
  try {
    await waitFor(step, options, async () => {
      // The balancers are asked again only when the wait seems to be over.
      planned = await planNow(planned.traffic);
      if (passingIn(planned.plan).length === 0) planned = await planNow();
      const passing = passingIn(planned.plan).map(({ message }) => message);
      return passing.length > 0 ? `this to pass: ${listSome(passing).replace(/\.$/, '')}` : undefined;
    });
    return planned;
  } catch (error) {
    const reasons = passingIn(planned.plan).map((it): Reason => ({ ...it, severity: 'blocker', permanent: false }));
    if (!(error instanceof TimedOutError) || reasons.length === 0) throw error;
    return { ...planned, plan: { ...planned.plan, verdict: 'blocked' as const, reasons } };
  }
}

/** Nothing where the node is blocked whatever passes. */
function passingIn({ reasons, awaited = [] }: NodePlan): Reason[] {
  const mayPass =
    reasons.length === 0 ||
    (reasons.some(({ code }) => code === 'pdb-shut') && !reasons.some(({ permanent }) => permanent));
  return mayPass ? [...reasons, ...awaited] : [];
}

/** Plans what is left of a drain that has begun, with only these remedies. */
export async function planTheRest(link: Kube, job: NodeJob, remedies: Remedy[]): Promise<NodePlan> {
  // The planner leaves temporary nodes out, and they are drained too.
  const asOrdinary = (node: Node) => setEntry(node, 'annotations', TEMPORARY_ANNOTATION, null);
  const { planner, ledger } = await lookAfresh(link, job, asOrdinary);
  return planner.plan(job.node, {
    policy: { ...job.policy, drain: { ...job.policy.drain, remedies } },
    ...{ named: true, ours: true, now: link.clock.now(), canAddNode: false, placed: Object.keys(ledger.places) },
    shutAtStart: job.shutAtStart,
  });
}

/** The rest of the cluster comes from watches; the node itself, its pods and the ledger are read anew. */
async function lookAfresh(link: Kube, job: NodeJob, amend?: (node: Node) => void) {
  const [node, pods, { state }, ledger] = await Promise.all([
    readNode(link.api, job),
    listPodsOn(link.api, job.node),
    link.view.planningState(),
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
