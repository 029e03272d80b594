// One object of each kind, about as large as in a managed cluster.
import { timestamp } from '../../core/duration.js';
import type { Original } from './stamp.js';

/** What differs from copy to copy. */
export const BLANK = {
  namespace: 'team-xx',
  app: 'app-xxxxx',
  pod: 'pxxxxx',
  node: 'node-xxxx',
  zone: 'zone-x',
  address: '10.255.255.255',
  owner: 'ffffffff-ffff-4fff-bfff-ffffffffffff',
};

export const REPLICAS = 9;
/** Where an app's replicas may run. */
export type Spread = 'anywhere' | 'across-zones' | 'one-per-node';

const HASH = '7c9d6b5f48';
const selector = { matchLabels: { app: BLANK.app } };
const inNamespace = (group: string, resource: string) => `${group}/namespaces/${BLANK.namespace}/${resource}`;
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const imageOf = (name: string) => `images.example.com/platform/${name}@sha256:${'5f3a9c1e'.repeat(8)}`;
const conditionsOf = (status: string, ...types: string[]) =>
  types.map((type) => ({ type, status, lastTransitionTime: timestamp() }));

export function node(): Original {
  const resources = { cpu: '16', memory: '64Gi', pods: '110', 'ephemeral-storage': '100Gi' };
  const labels = {
    'kubernetes.io/hostname': BLANK.node,
    'kubernetes.io/os': 'linux',
    'kubernetes.io/arch': 'amd64',
    'topology.kubernetes.io/zone': BLANK.zone,
    ...Object.fromEntries(times(10, (index) => [`example.com/label-${index}`, 'general-purpose'])),
  };
  return {
    collection: '/api/v1/nodes',
    folder: 'minions',
    object: { metadata: { name: BLANK.node, labels }, spec: { providerID: `sandbox://${BLANK.node}` } },
    status: {
      capacity: resources,
      allocatable: resources,
      conditions: [...conditionsOf('False', 'MemoryPressure', 'DiskPressure'), ...conditionsOf('True', 'Ready')],
      nodeInfo: { bootID: BLANK.owner, kernelVersion: '6.8.0-50-generic', osImage: 'Ubuntu 24.04.1 LTS' },
      images: times(30, (index) => ({ names: [imageOf(`image-${index}`), `image-${index}:1.2.3`], sizeBytes: 1e8 })),
    },
  };
}

export function pod(kind: 'ReplicaSet' | 'DaemonSet', spread: Spread): Original {
  const { metadata, spec } = template(spread);
  const ownerName = kind === 'ReplicaSet' ? `${BLANK.app}-${HASH}` : BLANK.app;
  return {
    collection: inNamespace('/api/v1', 'pods'),
    folder: 'pods',
    object: {
      metadata: {
        ...metadata,
        name: `${ownerName}-${BLANK.pod}`,
        labels: { ...metadata.labels, 'pod-template-hash': HASH },
        ownerReferences: [{ apiVersion: 'apps/v1', kind, name: ownerName, uid: BLANK.owner, controller: true }],
      },
      spec: { ...spec, nodeName: BLANK.node },
    },
    status: {
      phase: 'Running',
      podIP: BLANK.address,
      startTime: timestamp(),
      conditions: conditionsOf('True', 'PodScheduled', 'Initialized', 'ContainersReady', 'Ready'),
      containerStatuses: spec.containers.map(({ name, image }) => ({
        ...{ name, image, imageID: image, containerID: `containerd://${'8d2e4b7a'.repeat(8)}` },
        ...{ ready: true, started: true, restartCount: 0, state: { running: { startedAt: timestamp() } } },
      })),
    },
  };
}

export function deployment(spread: Spread): Original {
  return {
    collection: inNamespace('/apis/apps/v1', 'deployments'),
    folder: 'deployments',
    object: { metadata: { name: BLANK.app }, spec: { replicas: REPLICAS, selector, template: template(spread) } },
    status: { observedGeneration: 1, replicas: REPLICAS, readyReplicas: REPLICAS, availableReplicas: REPLICAS },
  };
}

export function pdb(): Original {
  const counts = { expectedPods: REPLICAS, currentHealthy: REPLICAS, desiredHealthy: REPLICAS - 1 };
  return {
    collection: inNamespace('/apis/policy/v1', 'poddisruptionbudgets'),
    folder: 'poddisruptionbudgets',
    object: { metadata: { name: BLANK.app }, spec: { maxUnavailable: 1, selector } },
    status: { observedGeneration: 1, disruptionsAllowed: 1, ...counts },
  };
}

function template(spread: Spread) {
  const probe = { httpGet: { path: '/healthz', port: 8080 } };
  const container = (name: string, settings: number) => ({
    name,
    image: imageOf(name),
    env: times(settings, (index) => ({ name: `SETTING_${index}`, value: `service-${index}.${BLANK.namespace}.svc` })),
    resources: { requests: { cpu: '100m', memory: '256Mi' }, limits: { memory: '512Mi' } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/config', readOnly: true }],
    readinessProbe: probe,
    livenessProbe: probe,
  });
  const zones = { maxSkew: 1, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule' };
  const apart = [{ topologyKey: 'kubernetes.io/hostname', labelSelector: selector }];
  return {
    metadata: {
      labels: { app: BLANK.app, 'app.kubernetes.io/part-of': BLANK.namespace, 'app.kubernetes.io/version': '1.2.3' },
      annotations: { 'prometheus.io/scrape': 'true', 'checksum/config': '1b6f0c9d'.repeat(8) },
    },
    spec: {
      containers: [container('main', 12), container('proxy', 4)],
      volumes: [{ name: 'config', configMap: { name: BLANK.app } }],
      ...(spread === 'across-zones' && { topologySpreadConstraints: [{ ...zones, labelSelector: selector }] }),
      ...(spread === 'one-per-node' && {
        affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } },
      }),
    },
  };
}
