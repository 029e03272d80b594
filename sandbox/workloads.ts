// Short ways to put things in a cluster. A name is `NAME` or `namespace/NAME`, and pods are labelled `app=NAME`.

import type {
  DaemonSet,
  Labels,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  PodSpec,
  Workload,
} from '../core/objects/kinds.js';
import { isFinished } from '../core/objects/pods.js';
import type { KubeApi } from '../kubernetes/api/client.js';
import { hasCode } from '../kubernetes/api/errors.js';
import { POD_BEHAVIOUR } from './nodes/simulated-pod.js';
import { waitFor } from './wait.js';

export { POD_BEHAVIOUR };

type Cluster = { api: KubeApi };

export interface PodOptions {
  labels?: Labels;
  /** See `POD_BEHAVIOUR` for those that steer the pod. */
  annotations?: Labels;
  finalizers?: string[];
  /** The node that the pods go to while it takes them. They remain free to move. */
  prefer?: string;
  requests?: { cpu?: string; memory?: string };
  /** Claims to mount, as `createVolume` makes them. */
  claims?: string[];
  /** Laid over the pod's spec. */
  spec?: Partial<PodSpec> & Record<string, unknown>;
  /** Whether to wait until the pods are Ready. Default true. */
  wait?: boolean;
}

export interface WorkloadOptions extends PodOptions {
  /** Default 1. */
  replicas?: number;
}

export type PdbOptions = PodDisruptionBudget['spec'] & {
  /** The `app` label that it selects. The default is its own name. */
  app?: string;
  /** Whether to wait until its status is computed. Default true. */
  wait?: boolean;
};

export function createDeployment(cluster: Cluster, id: string, options: WorkloadOptions = {}): Promise<Workload> {
  return createReplicated(cluster, 'deployments', id, options, {});
}

export function createStatefulSet(cluster: Cluster, id: string, options: WorkloadOptions = {}): Promise<Workload> {
  return createReplicated(cluster, 'statefulsets', id, options, { podManagementPolicy: 'Parallel' });
}

export function createDaemonSet(cluster: Cluster, id: string, options: PodOptions = {}): Promise<DaemonSet> {
  type Observed = DaemonSet & { status?: { observedGeneration?: number } };
  const done = ({ status }: Observed) =>
    Boolean(status?.observedGeneration) && status?.numberReady === status?.desiredNumberScheduled;
  return create(cluster, '/apis/apps/v1', 'daemonsets', id, { spec: controllerSpec(id, options) }, options, done);
}

/** A pod with no controller. One that is told to finish, crash or stay unready is waited for until it does. */
export function createPod(cluster: Cluster, id: string, options: PodOptions = {}): Promise<Pod> {
  const done = (pod: Pod) => isFinished(pod) || pod.status?.phase === 'Running';
  return create(cluster, '/api/v1', 'pods', id, podTemplate(id, options), options, done);
}

export function createPdb(cluster: Cluster, id: string, options: PdbOptions): Promise<PodDisruptionBudget> {
  const { app = split(id).name, wait, ...rules } = options;
  const spec = { selector: { matchLabels: { app } }, ...rules };
  const done = (budget: PodDisruptionBudget) => Boolean(budget.status?.observedGeneration);
  return create(cluster, '/apis/policy/v1', 'poddisruptionbudgets', id, { spec }, { wait }, done);
}

/** A claim bound to a volume of its own: an attachable disk, or with `localTo` one that pins its pod to that node. */
export async function createVolume(
  cluster: Cluster,
  id: string,
  { localTo, wait }: { localTo?: string; wait?: boolean } = {},
): Promise<PersistentVolumeClaim> {
  const { namespace, name } = split(id);
  const volumeName = `${namespace}-${name}`;
  const common = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const source = localTo
    ? { local: { path: '/mnt/data' }, nodeAffinity: { required: { nodeSelectorTerms: [onHost(localTo)] } } }
    : { csi: { driver: 'sandbox.slipway', volumeHandle: volumeName } };
  await cluster.api.create('/api/v1/persistentvolumes', {
    metadata: { name: volumeName },
    spec: { ...common, ...source, capacity: { storage: '1Gi' } },
  });
  // A claim that arrives before the binder has seen its volume waits for the binder's next round.
  const volume = () => cluster.api.get<{ status?: { phase?: string } }>(`/api/v1/persistentvolumes/${volumeName}`);
  if (wait !== false) await waitFor(`volume ${volumeName}`, volume, ({ status }) => status?.phase === 'Available');
  const spec = { ...common, volumeName, resources: { requests: { storage: '1Gi' } } };
  const done = (claim: PersistentVolumeClaim & { status?: { phase?: string } }) => claim.status?.phase === 'Bound';
  return create(cluster, '/api/v1', 'persistentvolumeclaims', id, { spec }, { wait }, done);
}

/** Makes a service account, bound to a ClusterRole with these rules if any are given, and returns a token for it. */
export async function createServiceAccount(cluster: Cluster, id: string, rules?: object[]): Promise<string> {
  const { namespace, name } = split(id);
  await create(cluster, '/api/v1', 'serviceaccounts', id, {}, { wait: false }, () => true);
  if (rules) {
    const rbac = '/apis/rbac.authorization.k8s.io/v1';
    const metadata = { name: `${namespace}-${name}` };
    const subjects = [{ kind: 'ServiceAccount', namespace, name }];
    const roleRef = { kind: 'ClusterRole', ...metadata };
    await cluster.api.create(`${rbac}/clusterroles`, { metadata, rules });
    await cluster.api.create(`${rbac}/clusterrolebindings`, { metadata, subjects, roleRef });
  }
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  return (await cluster.api.create<{ status: { token: string } }>(path, { spec: {} })).status.token;
}

function createReplicated(cluster: Cluster, resource: string, id: string, options: WorkloadOptions, more: object) {
  const { replicas = 1 } = options;
  const spec = { replicas, ...controllerSpec(id, options), ...more };
  const done = ({ status }: Workload) => (status?.readyReplicas ?? 0) === replicas;
  return create(cluster, '/apis/apps/v1', resource, id, { spec }, options, done);
}

async function create<T extends { status?: object }>(
  { api }: Cluster,
  group: string,
  resource: string,
  id: string,
  object: { metadata?: object; spec?: object },
  { wait = true }: { wait?: boolean },
  done: (object: T) => boolean,
): Promise<T> {
  const { namespace, name } = split(id);
  if (namespace !== 'default') await ensureNamespace(api, namespace);
  const path = `${group}/namespaces/${namespace}/${resource}`;
  const created = await api.create<T>(path, { ...object, metadata: { ...object.metadata, name } });
  return wait ? waitFor(`${resource} ${id} to be ready`, () => api.get<T>(`${path}/${name}`), done) : created;
}

async function ensureNamespace(api: KubeApi, name: string): Promise<void> {
  await api.create('/api/v1/namespaces', { metadata: { name } }).catch((error) => {
    if (!hasCode(error, 409)) throw error;
  });
}

function controllerSpec(id: string, options: PodOptions): object {
  const template = podTemplate(id, options);
  return { selector: { matchLabels: { app: template.metadata.labels.app } }, template };
}

export function podTemplate(
  id: string,
  { labels, annotations, finalizers, prefer, requests, claims, spec }: PodOptions,
): { metadata: { labels: Labels } & Pick<PodOptions, 'annotations' | 'finalizers'>; spec: object } {
  const preference = prefer && [{ weight: 100, preference: onHost(prefer) }];
  return {
    metadata: { labels: { app: split(id).name, ...labels }, annotations, finalizers },
    spec: {
      containers: [{ name: 'main', image: 'sandbox/app:1', resources: { requests } }],
      affinity: preference && { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preference } },
      volumes: claims?.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })),
      ...spec,
    },
  };
}

function onHost(node: string): object {
  return { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
}

function split(id: string): { namespace: string; name: string } {
  const [name = '', namespace = 'default'] = id.split('/').reverse();
  return { namespace, name };
}
