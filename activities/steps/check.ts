import { type Millis, SECOND } from '../../core/duration.js';
import type { Remedy } from '../../core/fleet/model.js';
import { type Ledger, ownPlace } from '../../core/ledger.js';
import { peekMark } from '../../core/mark.js';
import type { Node } from '../../core/objects/kinds.js';
import { TEMPORARY_ANNOTATION } from '../../core/objects/nodes.js';
import { Planner } from '../../core/plan/index.js';
import type { NodeFacts, NodePlan } from '../../core/plan/model.js';
import type { Reason } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { type Boot, bootOf } from '../../core/versions.js';
import type { Kube } from '../../kubernetes/kube.js';
import { readNode, setEntry } from '../../kubernetes/marks.js';
import { listPodsOn } from '../../kubernetes/view.js';
import { factsOf, type Traffic, trafficOf } from '../cluster/facts.js';
import { planWithPlatform } from '../cluster/platform.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, TimedOutError, waitFor } from '../step.js';
import { closedFor } from './calendar.js';
import { awaitPlace } from './place.js';

export interface Checked {
  plan: NodePlan;
  uid: string;
  boot: Boot;
  basis?: Basis;
  /** The plan was made with the place in hand, and the calendar has been asked. */
  hasPlace?: boolean;
}

/** When a plan was made, beside which nodes, and the room in a window that it asks for. */
interface Basis {
  at: number;
  placed: string[];
  need: Millis;
}

/** A node whose workflow has not started has no owner. */
type Subject = Pick<NodeJob, 'node' | 'uid' | 'policy' | 'named' | 'shutAtStart'> & Partial<Pick<NodeJob, 'owner'>>;

interface Planned {
  node: Node;
  ledger: Ledger;
  traffic: Traffic;
  facts: NodeFacts;
  plan: NodePlan;
}

const PLAN_HOLDS_FOR = 2 * SECOND;
const NEXT = 'Nothing, if that ends by itself. Otherwise see slipway plan.';

/** Plans the node on fresh state, and changes nothing. Once the node has its place, the calendar has a say too. */
export async function check(link: ClusterLink, step: Step, job: NodeJob): Promise<Checked> {
  const { node, plan, ledger } = await planInTurn(link, step, job);
  const need = job.policy.nodeDuration ?? plan.estimate;
  const hasPlace = ownPlace(ledger, job) !== undefined;
  if (plan.verdict === 'ready' && hasPlace) await requireOpen(link, job, ledger, need);
  const basis = { at: link.clock.now(), placed: Object.keys(ledger.places), need };
  return { plan, uid: node.metadata.uid, boot: bootOf(node), basis, hasPlace };
}

/** Waits for a place. Returns whether the plan still holds: it is a moment old, and no other node has had a place since. */
export async function takePlace(link: ClusterLink, step: Step, job: NodeJob, basis?: Basis): Promise<boolean> {
  const { ledger, hadToWait } = await awaitPlace(link, step, job);
  if (!basis || hadToWait || Math.abs(link.clock.now() - basis.at) > PLAN_HOLDS_FOR) return false;
  if (Object.keys(ledger.places).some((node) => node !== job.node && !basis.placed.includes(node))) return false;
  await requireOpen(link, job, ledger, basis.need);
  return true;
}

async function requireOpen(link: ClusterLink, job: NodeJob, ledger: Ledger, need: Millis): Promise<void> {
  await link.confirmIdentity();
  const closed = closedFor(link, job, ledger, need);
  if (closed) throw new StandDownError(closed);
}

/** Waits, with the node untouched, for what is expected to pass. After `drain.timeout` the node is blocked. */
async function planInTurn(link: ClusterLink, step: Step, job: NodeJob) {
  let planned = await planNow(link, step, job);
  if (passingIn(planned.plan).length === 0) return planned;

  const options = { deadline: Date.now() + job.policy.drain.timeout, next: NEXT };
  try {
    await waitFor(step, options, async () => {
      // The balancers are asked again only when the wait seems to be over.
      planned = await planNow(link, step, job, planned.traffic);
      if (passingIn(planned.plan).length === 0) planned = await planNow(link, step, job);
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

export async function planNow(link: ClusterLink, step: Step, job: Subject, known?: Traffic): Promise<Planned> {
  const { node, planner, ledger } = await lookAfresh(link, job);
  const traffic = known ?? (await trafficOf(link, step, node));
  const mark = peekMark(node);
  const ours = mark !== undefined && mark.owner.id === job.owner?.id;
  const facts = { ...(await factsOf(link, node, job)), ...traffic, ours, shutAtStart: job.shutAtStart };
  return {
    node,
    ledger,
    traffic,
    facts,
    plan: await planWithPlatform(link, link.call(step), planner, node, {
      ...facts,
      placed: Object.keys(ledger.places),
    }),
  };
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
async function lookAfresh(link: Kube, job: Subject, amend?: (node: Node) => void) {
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
