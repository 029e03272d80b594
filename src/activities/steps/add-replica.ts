import type { Workload } from '../../core/kubernetes/objects.js';
import type { ObjectRef } from '../../core/kubernetes/pods.js';
import type { Raised } from '../../core/ledger.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { ClusterLink } from '../cluster-link.js';
import { retryOnConflict } from '../kubernetes/conflicts.js';
import { pathOf } from '../kubernetes/paths.js';
import { type Step, waitFor } from '../step.js';
import { requirePlace } from './place.js';

type Scalable = Pick<Raised, 'kind' | 'namespace' | 'name'>;

/** Raises each Deployment that the plan names, and waits until the extra pods are ready elsewhere. */
export async function addReplica(link: ClusterLink, step: Step, job: NodeJob): Promise<void> {
  const wanted = job.remedies?.addReplicas ?? [];
  for (const { deployment, autoscaler, replicas } of wanted) {
    // The minimum goes up first, or the autoscaler would take the new pod away again.
    if (autoscaler) await raise(link, job, 'HorizontalPodAutoscaler', autoscaler, replicas);
    await raise(link, job, 'Deployment', deployment, replicas);
  }
  const options = {
    deadline: Date.now() + job.policy.drain.timeout,
    sources: [link.view.deployments],
    next: 'See why the new pod is not ready, and whether something sets the replicas back.',
  };
  await waitFor(step, options, async () => {
    const deployments = await link.view.deployments.items();
    const pending = wanted.filter(({ deployment, replicas }) =>
      deployments.some(
        ({ metadata, status }) => metadata.uid === deployment.uid && (status?.readyReplicas ?? 0) < replicas,
      ),
    );
    const names = pending.map(({ deployment }) => `${deployment.namespace}/${deployment.name}`);
    return names.length > 0 ? `an extra ready pod of ${listSome(names)}` : undefined;
  });
}

/** Lets go of this node's raises. The last node to let go puts the number back, unless somebody has changed it. */
export async function lowerReplicas(link: ClusterLink, job: NodeJob): Promise<void> {
  const unheld = await link.ledger.update(({ raised }) => {
    for (const entry of Object.values(raised)) entry.holders = entry.holders.filter((node) => node !== job.node);
    return Object.entries(raised).filter(([, { holders }]) => holders.length === 0);
  });
  for (const [uid, entry] of unheld) {
    await retryOnConflict(async () => {
      const current = await readCount(link, entry, uid);
      if (current && entry.written.includes(current.count)) await current.write(entry.from);
    });
    await link.ledger.update(({ raised }) => {
      if (raised[uid]?.holders.length === 0) delete raised[uid];
    });
  }
}

function raise(
  link: ClusterLink,
  job: NodeJob,
  kind: Raised['kind'],
  { uid, ...ref }: ObjectRef,
  to: number,
): Promise<void> {
  return retryOnConflict(async () => {
    const current = await readCount(link, { kind, ...ref }, uid);
    if (!current) return;
    await link.ledger.update((ledger) => {
      requirePlace(ledger, job);
      const entry = ledger.raised[uid] ?? { kind, ...ref, from: current.count, written: [], holders: [] };
      if (current.count < to) entry.written = [...new Set([...entry.written, to])];
      entry.holders = [...new Set([...entry.holders, job.node])];
      ledger.raised[uid] = entry;
    });
    if (current.count < to) await current.write(to);
  });
}

/** A Deployment is changed through its scale subresource, so that Slipway needs no right to edit pod templates. */
async function readCount(link: ClusterLink, target: Scalable, uid: string) {
  const isDeployment = target.kind === 'Deployment';
  const path = isDeployment ? `${pathOf('deployments', target)}/scale` : pathOf('horizontalpodautoscalers', target);
  const field = isDeployment ? 'replicas' : 'minReplicas';
  const object = await link.api.find<Pick<Workload, 'metadata'> & { spec: Record<string, number | undefined> }>(path);
  if (object?.metadata.uid !== uid) return undefined;
  const metadata = { resourceVersion: object.metadata.resourceVersion };
  return {
    count: object.spec[field] ?? 0,
    write: (count: number) => link.api.patch(path, { metadata, spec: { [field]: count } }),
  };
}
