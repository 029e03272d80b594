// Clusters whose drains are blocked, and ways to watch what a remedy does to them.
import { onTestFinished } from 'vitest';
import type { Node, Pod, Workload } from '../../core/objects/kinds.js';
import { isDeleting, isReady } from '../../core/objects/nodes.js';
import { Mirror } from '../../kubernetes/api/mirror.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { createDeployment, createPdb, type WorkloadOptions } from '../../sandbox/workloads.js';
import { eventually } from './eventually.js';
import { writes } from './records.js';

export const deploymentPath = (name: string, namespace = 'default') =>
  `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;

/** A Deployment whose PDB needs every one of its pods. */
export async function createTightApp(cluster: SandboxCluster, id: string, options: WorkloadOptions = {}) {
  await createDeployment(cluster, id, options);
  await createPdb(cluster, id, { minAvailable: options.replicas ?? 1 });
}

/** Updates a Deployment to a version that fits nowhere. It is left with its old pods, and one new one that is Pending. */
export function stallUpdate(cluster: SandboxCluster, name: string, namespace = 'default') {
  const strategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  const template = { spec: { nodeSelector: { nowhere: 'true' } } };
  return cluster.api.patch(deploymentPath(name, namespace), { spec: { strategy, template } });
}

/** For a cluster of one node: DNS that can never leave it, and a host-port daemon with one replica always Pending. */
export async function createSystemPods(cluster: SandboxCluster) {
  const containers = [{ name: 'main', image: 'sandbox/app:1', ports: [{ containerPort: 9000, hostPort: 9000 }] }];
  await Promise.all([
    createDeployment(cluster, 'kube-system/coredns', { replicas: 2 }),
    createDeployment(cluster, 'kube-system/network', { replicas: 2, spec: { containers }, wait: false }),
  ]);
  await createPdb(cluster, 'kube-system/coredns', { minAvailable: 1 });
  await eventually(async () => (await readyPods(cluster, 'network')) === 1);
}

export async function readyPods(cluster: SandboxCluster, app: string) {
  const pods = await cluster.api.list<Pod>('/api/v1/pods', { labelSelector: `app=${app}` });
  return pods.filter((pod) => isReady(pod) && !isDeleting(pod)).length;
}

/** Follows every change of the app's pods. The result gives the fewest that were ready at once. */
export async function watchReadyPods(cluster: SandboxCluster, app: string) {
  const pods = new Mirror<Pod>(cluster.api, '/api/v1/pods', { query: { labelSelector: `app=${app}` } });
  onTestFinished(() => pods.close());
  const count = async () => (await pods.items()).filter((pod) => isReady(pod) && !isDeleting(pod)).length;
  let fewest = await count();
  pods.subscribe(async () => {
    const ready = await count().catch(() => fewest);
    fewest = Math.min(fewest, ready);
  });
  return () => fewest;
}

export async function replicasOf(cluster: SandboxCluster, name: string) {
  return (await cluster.api.get<Workload>(deploymentPath(name))).spec.replicas;
}

export async function nodeNames(cluster: SandboxCluster) {
  return (await cluster.api.list<Node>('/api/v1/nodes')).map(({ metadata }) => metadata.name);
}

export async function pdbWrites(cluster: SandboxCluster) {
  return (await writes(cluster)).filter(({ resource }) => resource === 'poddisruptionbudgets');
}
