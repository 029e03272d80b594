import type { Raised } from '../../core/ledger.js';
import { peekMark } from '../../core/mark.js';
import type { KubeObject, Node } from '../../core/objects/kinds.js';
import type { ObjectRef } from '../../core/objects/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { retryOnConflict } from '../../kubernetes/conflicts.js';
import type { Kube } from '../../kubernetes/kube.js';
import { nodePath, pathOf } from '../../kubernetes/paths.js';
import { type Step, waitFor } from '../step.js';
import { requirePlace } from './place.js';

type Scalable = Pick<Raised, 'kind' | 'namespace' | 'name'>;

interface Counted extends KubeObject {
  spec: { replicas?: number; minReplicas?: number; scaleTargetRef?: { name: string } };
}

/** Raises each Deployment that the plan names, and waits until the extra pods are ready elsewhere. */
export async function addReplica(link: Kube, step: Step, job: NodeJob): Promise<void> {
  const wanted = job.remedies?.addReplicas ?? [];
  for (const { deployment, autoscaler, replicas } of wanted) {
    if (autoscaler) {
      // The minimum goes up first, or the autoscaler would take the new pod away again. It may then scale at once.
      await recordRaise(link, job, 'Deployment', deployment, replicas);
      await raise(link, job, 'HorizontalPodAutoscaler', autoscaler, replicas);
    }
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

/** Lets go of this node's raises. The last node to need one puts the number back, unless somebody has changed it. */
export async function lowerReplicas(link: Kube, job: NodeJob): Promise<void> {
  const unheld = await link.ledger.update(({ raised }) => {
    for (const entry of Object.values(raised)) entry.holders = entry.holders.filter((node) => node !== job.node);
    return Object.entries(raised).filter(([, { holders }]) => holders.length === 0);
  });
  if (unheld.length === 0) return;
  const inUse = await deploymentsOnTheMove(link, job);
  // Autoscalers first, or their minimum would raise the Deployment again.
  unheld.sort(([, a], [, b]) => Number(a.kind === 'Deployment') - Number(b.kind === 'Deployment'));
  for (const [uid, entry] of unheld) {
    const isSettled = await retryOnConflict(async () => {
      const current = await readCount(link, entry, uid);
      if (current && inUse.includes(`${entry.namespace}/${current.deployment}`)) return false;
      if (current && entry.written.includes(current.count)) await current.write(entry.from);
      return true;
    });
    await link.ledger.update(({ raised }) => {
      if (isSettled && raised[uid]?.holders.length === 0) delete raised[uid];
    });
  }
}

/**
 * A node that was planned while a Deployment stood raised counts on the extra pod without having asked for it. The
 * number then stays up, and that node's own restore puts it back.
 */
async function deploymentsOnTheMove(link: Kube, job: NodeJob): Promise<string[]> {
  const { places } = await link.ledger.read();
  const others = Object.keys(places).filter((node) => node !== job.node && places[node]?.state === 'working');
  const nodes = await Promise.all(others.map((node) => link.api.find<Node>(nodePath(node))));
  return nodes
    .map((node) => node && peekMark(node))
    .flatMap((mark) => (mark?.phase === 'working' ? mark.workloads : []))
    .flatMap(({ kind, namespace, name }) => (kind === 'Deployment' ? `${namespace}/${name}` : []));
}

function raise(link: Kube, job: NodeJob, kind: Raised['kind'], ref: ObjectRef, to: number): Promise<void> {
  return retryOnConflict(async () => {
    const current = await recordRaise(link, job, kind, ref, to);
    if (current && current.count < to) await current.write(to);
  });
}

async function recordRaise(link: Kube, job: NodeJob, kind: Raised['kind'], ref: ObjectRef, to: number) {
  const { uid, namespace, name } = ref;
  const current = await readCount(link, { kind, namespace, name }, uid);
  if (!current) return undefined;
  await link.ledger.update((ledger) => {
    requirePlace(ledger, job);
    const entry = ledger.raised[uid] ?? { kind, namespace, name, from: current.count, written: [], holders: [] };
    // A number that is not ours is somebody's latest wish, and so the one to go back to.
    if (!entry.written.includes(current.count)) entry.from = current.count;
    if (current.count < to) entry.written = [...new Set([...entry.written, to])];
    entry.holders = [...new Set([...entry.holders, job.node])];
    ledger.raised[uid] = entry;
  });
  return current;
}

/** A Deployment is changed through its scale subresource, so that Slipway needs no right to edit pod templates. */
async function readCount(link: Kube, target: Scalable, uid: string) {
  const isDeployment = target.kind === 'Deployment';
  const path = isDeployment ? `${pathOf('deployments', target)}/scale` : pathOf('horizontalpodautoscalers', target);
  const field = isDeployment ? 'replicas' : 'minReplicas';
  const object = await link.api.find<Counted>(path);
  if (object?.metadata.uid !== uid) return undefined;
  const metadata = { resourceVersion: object.metadata.resourceVersion };
  return {
    count: object.spec[field] ?? 0,
    deployment: object.spec.scaleTargetRef?.name ?? target.name,
    write: (count: number) => link.api.patch(path, { metadata, spec: { [field]: count } }),
  };
}
