// Most of an object's bytes are fields that no rule reads. Dropping them on arrival keeps a large cluster small.

import type { Condition, Container, ContainerStatus, KubeObject, Node, Pod, PodSpec, Workload } from './kinds.js';
import { DO_NOT_DISRUPT_ANNOTATION } from './nodes.js';

export const SAFE_TO_EVICT_ANNOTATION = 'cluster-autoscaler.kubernetes.io/safe-to-evict';

const READ_ANNOTATIONS = new Set(['kubernetes.io/config.mirror', DO_NOT_DISRUPT_ANNOTATION, SAFE_TO_EVICT_ANNOTATION]);

/** Names every field of a type, so that one added to objects.ts cannot be forgotten here. `true` keeps it whole. */
type Shape<T> = AnyShape & { [Key in keyof T]-?: true | Shape<Item<NonNullable<T[Key]>>> };
type Item<T> = T extends (infer Element)[] ? Element : T;
type AnyShape = { [key: string]: true | AnyShape };

const METADATA: Shape<KubeObject['metadata']> = {
  name: true,
  namespace: true,
  uid: true,
  resourceVersion: true,
  generation: true,
  creationTimestamp: true,
  deletionTimestamp: true,
  labels: true,
  annotations: true,
  finalizers: true,
  ownerReferences: { apiVersion: true, kind: true, name: true, uid: true, controller: true },
};

const CONDITION: Shape<Condition> = { type: true, status: true, reason: true, message: true, lastTransitionTime: true };

const CONTAINER: Shape<Container> = {
  name: true,
  image: true,
  restartPolicy: true,
  resources: { requests: true, limits: true },
  ports: { containerPort: true, hostPort: true, hostIP: true, protocol: true },
};

const CONTAINER_STATUS: Shape<ContainerStatus> = {
  name: true,
  restartCount: true,
  state: { waiting: { reason: true } },
};

const POD_SPEC: Shape<PodSpec> = {
  nodeName: true,
  nodeSelector: true,
  tolerations: { key: true, operator: true, value: true, effect: true },
  priority: true,
  priorityClassName: true,
  preemptionPolicy: true,
  schedulerName: true,
  schedulingGates: true,
  hostNetwork: true,
  terminationGracePeriodSeconds: true,
  os: true,
  overhead: true,
  resources: { requests: true },
  resourceClaims: true,
  containers: CONTAINER,
  initContainers: CONTAINER,
  volumes: { name: true, emptyDir: true, ephemeral: {}, persistentVolumeClaim: { claimName: true } },
  topologySpreadConstraints: true,
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: true },
    podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: true },
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: true },
  },
};

const POD: Shape<Pod> = {
  metadata: METADATA,
  spec: POD_SPEC,
  status: {
    phase: true,
    podIP: true,
    startTime: true,
    conditions: CONDITION,
    containerStatuses: CONTAINER_STATUS,
    initContainerStatuses: CONTAINER_STATUS,
  },
};

const NODE: Shape<Node> = {
  metadata: METADATA,
  spec: { providerID: true, unschedulable: true, taints: true },
  status: {
    conditions: CONDITION,
    allocatable: true,
    capacity: true,
    addresses: true,
    nodeInfo: { bootID: true, kernelVersion: true, osImage: true, operatingSystem: true, kubeletVersion: true },
  },
};

const WORKLOAD: Shape<Workload> = {
  metadata: METADATA,
  spec: {
    replicas: true,
    paused: true,
    podManagementPolicy: true,
    selector: true,
    template: { metadata: { labels: true }, spec: POD_SPEC },
  },
  status: { observedGeneration: true, replicas: true, readyReplicas: true },
};

export function slimPod(pod: Pod): Pod {
  return withReadAnnotations(pick(pod, POD));
}

/** Keeps every annotation, since a selection may name any of them. */
export function slimNode(node: Node): Node {
  return pick(node, NODE);
}

export function slimWorkload(workload: Workload): Workload {
  return withReadAnnotations(pick(workload, WORKLOAD));
}

function pick<T>(value: T, shape: AnyShape): T {
  if (Array.isArray(value)) return value.map((item) => pick(item, shape)) as T;
  const kept: Record<string, unknown> = {};
  for (const key in shape) {
    const field = (value as Record<string, unknown>)[key];
    const inner = shape[key];
    if (inner && field !== undefined && field !== null) kept[key] = inner === true ? field : pick(field, inner);
  }
  return kept as T;
}

function withReadAnnotations<T extends KubeObject>(object: T): T {
  const { annotations = {}, ...metadata } = object.metadata;
  const read = Object.entries(annotations).filter(([key]) => READ_ANNOTATIONS.has(key) || key.startsWith('slipway/'));
  return { ...object, metadata: read.length > 0 ? { ...metadata, annotations: Object.fromEntries(read) } : metadata };
}
