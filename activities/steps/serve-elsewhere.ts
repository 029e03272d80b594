// The exception to "traffic first". A Service with `externalTrafficPolicy: Local` is served only by nodes that run one of
// its pods, so where they all run on this one, a pod has to move before the node may leave its balancers.
import type { Configured } from '../../core/fleet/configured.js';
import type { Node } from '../../core/objects/kinds.js';
import { EXCLUDE_LABEL, isTemporary } from '../../core/objects/nodes.js';
import { nameOf, pdbsCovering } from '../../core/objects/pods.js';
import { reasonFor } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import { isLocal, type Service, serves, strandedBy, timedWait, unseenServices } from '../../core/services.js';
import { requestEviction } from '../../kubernetes/eviction.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editOwned, type Owned } from '../../kubernetes/marks.js';
import { pathOf } from '../../kubernetes/paths.js';
import { listPodsOn } from '../../kubernetes/view.js';
import type { NodeBalancers } from '../balancers.js';
import { type Step, TimedOutError, waitFor, waitOut } from '../step.js';
import { standDownIfFrozen } from './calendar.js';

export async function serveElsewhere(
  link: Kube & Configured,
  step: Step,
  job: NodeJob,
  { mark }: Owned,
  { balancers, services }: { balancers: NodeBalancers; services: Service[] },
): Promise<void> {
  const moved = new Set<Service>();
  let isMoving = mark.movedFirst !== undefined || (job.remedies?.addReplicas.length ?? 0) > 0;
  let unconfirmed: Service[] = [];
  const next = 'See why its pods do not start on another node.';
  const options = { deadline: Date.now() + job.policy.drain.timeout, sources: [link.view.pods], next };
  const thawed = () => standDownIfFrozen(link, job);

  await waitFor(step, options, async () => {
    await thawed();
    const { stranded, here } = await findStranded(link, job.node, services);
    const hasTwin = (service: Service) => here.filter((pod) => serves(pod, service)).length > 1;
    for (const service of stranded) {
      if (moved.has(service)) continue;
      const pod = here.find((it) => serves(it, service) && stranded.every((any) => !serves(it, any) || hasTwin(any)));
      if (!pod && !isMoving) throw lastTarget(job, nameOf(service));
      if (!pod) continue;
      isMoving = true;
      await editOwned(link, job, (ours) => {
        ours.mark.movedFirst = [...new Set([...(ours.mark.movedFirst ?? []), nameOf(pod)])];
      });
      const covering = pdbsCovering(pod, await link.view.pdbs.items());
      const refusal = await requestEviction(link.api, pod, covering, job.policy.drain.gracePeriod);
      if (refusal) return `${nameOf(pod)} to move, so that another node serves ${nameOf(service)} (${refusal.why})`;
      for (const served of stranded) if (serves(pod, served)) moved.add(served);
      break;
    }
    if (stranded[0]) return `another node to serve ${nameOf(stranded[0])}`;
    if (!isMoving) return undefined;

    const local = services.filter((service) => isLocal(service) && here.some((pod) => serves(pod, service)));
    const targets = (await balancers.find()).filter((target) =>
      local.some((service) => balancers.leadsTo(service, target)),
    );
    unconfirmed = unseenServices(local, targets);
    const last = targets.find(({ lastHealthy }) => lastHealthy);
    return last && `another node to be healthy in ${last.balancer}`;
  }).catch((error) => {
    throw error instanceof TimedOutError
      ? standDown(job.node, `${job.node}: gave up waiting for ${error.pending}.`, next)
      : error;
  });
  if (unconfirmed.length === 0) return;
  const end = Date.now() + timedWait(job.policy, unconfirmed);
  await waitOut(step, end, 'balancers to find the pod on another node, which no API can confirm', thawed);
}

/** A temporary node is not tainted, and has to go in any case. */
export function mayStrand(job: NodeJob, node: Node, services: Service[]): boolean {
  const isExempt = job.terminatesAt !== undefined || job.remedies?.skipBalancerWait || isTemporary(node);
  return !isExempt && services.some(isLocal);
}

/** The node's own pods and the excluded nodes are read anew, since another node may have left a moment ago. */
export async function findStranded(link: Kube, node: string, services: Service[]) {
  const [here, all, excluded] = await Promise.all([
    listPodsOn(link.api, node),
    link.view.pods.items(),
    link.api.list<Node>(pathOf('nodes'), { labelSelector: EXCLUDE_LABEL }),
  ]);
  const pods = [...here, ...all.filter(({ spec }) => spec.nodeName !== node)];
  return { here, stranded: strandedBy(node, services, pods, excluded.map(nameOf)) };
}

export function lastTarget(job: NodeJob, subject: string): StandDownError {
  const message = `${subject}: ${job.node} has become its last healthy target.`;
  return standDown(subject, message, 'Try again when another target is healthy.');
}

function standDown(subject: string, message: string, remedy: string): StandDownError {
  return new StandDownError(reasonFor({ code: 'last-target', permanent: false }, { subject, message, remedy }));
}
