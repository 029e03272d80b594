// Pods that no built-in controller keeps: a kubelet's static pods, and those of an operator's custom resource.
import { randomUUID } from 'node:crypto';
import type { Node, Pod } from '../core/objects/kinds.js';
import { isDeleting, isReady } from '../core/objects/nodes.js';
import type { KubeApi } from '../kubernetes/api/client.js';
import { Mirror } from '../kubernetes/api/mirror.js';
import { nodePath, pathOf } from '../kubernetes/paths.js';
import { waitFor } from './wait.js';
import { type PodOptions, podTemplate, type WorkloadOptions } from './workloads.js';

export interface Operator {
  /** It may be changed at any time. */
  replicas: number;
  stop(): void;
}

const PODS = pathOf('pods', { namespace: 'default' });

/** The mirror pod `NAME-NODE`, labelled `app=NAME`. */
export async function createStaticPod(
  { api }: { api: KubeApi },
  name: string,
  nodeName: string,
  options: PodOptions = {},
): Promise<void> {
  const { uid } = (await api.get<Node>(nodePath(nodeName))).metadata;
  const annotations = { ...options.annotations, 'kubernetes.io/config.mirror': name };
  const { metadata, spec } = podTemplate(name, { ...options, annotations, spec: { nodeName } });
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name: nodeName, uid, controller: true }];
  await api.create(PODS, { metadata: { ...metadata, name: `${name}-${nodeName}`, ownerReferences }, spec });
  await waitFor(`static pod ${name} on ${nodeName}`, () => api.get<Pod>(`${PODS}/${name}-${nodeName}`), isReady);
}

/** Keeps pods labelled `app=NAME`, whose controller is of a kind that the API server does not serve. */
export async function startOperator(
  { api }: { api: KubeApi },
  name: string,
  options: WorkloadOptions = {},
): Promise<Operator> {
  const owner = { apiVersion: 'sandbox.slipway/v1', kind: 'Database', name, uid: randomUUID(), controller: true };
  const { metadata, spec } = podTemplate(name, options);
  const pods = new Mirror<Pod>(api, PODS, { query: { labelSelector: `app=${name}` } });
  const operator = {
    replicas: options.replicas ?? 1,
    stop() {
      clearInterval(timer);
      pods.close();
    },
  };
  // Each member has a name of its own, so a repeated creation is only a conflict.
  const reconcile = async () => {
    const present = await pods.items();
    const wanted = Array.from({ length: operator.replicas }, (_, index) => `${name}-${index}`);
    for (const member of wanted.filter((it) => !present.some((pod) => pod.metadata.name === it)))
      await api.create(PODS, { metadata: { ...metadata, name: member, ownerReferences: [owner] }, spec });
    for (const pod of present.filter((it) => !wanted.includes(it.metadata.name) && !isDeleting(it)))
      await api.delete(`${PODS}/${pod.metadata.name}`);
  };
  const timer = setInterval(() => void reconcile().catch(() => {}), 100);
  const isUp = ({ status }: { status: Pod[] }) => status.filter(isReady).length === operator.replicas;
  await waitFor(`the pods of ${name} to be ready`, async () => ({ status: await pods.items() }), isUp);
  return operator;
}
