import { LEDGER_NAME } from '../core/ledger.js';
import type {
  ConfigMap,
  DaemonSet,
  HorizontalPodAutoscaler,
  KubeObject,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodDisruptionBudget,
  VolumeAttachment,
  Workload,
} from '../core/objects/kinds.js';
import { slimNode, slimPod, slimWorkload } from '../core/objects/slim.js';
import type { ClusterState } from '../core/plan/model.js';
import type { KubeApi, Query } from './api/client.js';
import { hasCode } from './api/errors.js';
import { Mirror, type MirrorOptions } from './api/mirror.js';
import { pathOf, type Resource } from './paths.js';

/** The cluster-wide lists that all steps share. Each is loaded when first read, and then follows the cluster. */
export class ClusterView {
  readonly nodes: Mirror<Node>;
  readonly pods: Mirror<Pod>;
  readonly pdbs: Mirror<PodDisruptionBudget>;
  readonly deployments: Mirror<Workload>;
  readonly statefulSets: Mirror<Workload>;
  readonly daemonSets: Mirror<DaemonSet>;
  readonly autoscalers: Mirror<HorizontalPodAutoscaler>;
  readonly claims: Mirror<PersistentVolumeClaim>;
  readonly volumes: Mirror<PersistentVolume>;
  readonly attachments: Mirror<VolumeAttachment>;
  readonly namespaces: Mirror<KubeObject>;
  readonly ledger: Mirror<ConfigMap>;
  readonly #all: { close(): void }[] = [];

  constructor(api: KubeApi, ledgerNamespace: string, once: boolean) {
    const mirror = <T extends KubeObject>(path: string, options: MirrorOptions<T> = {}) => {
      const created = new Mirror(api, path, { ...options, once });
      this.#all.push(created);
      return created;
    };
    this.nodes = mirror(pathOf('nodes'), { slim: slimNode });
    this.pods = mirror(pathOf('pods'), { slim: slimPod });
    this.pdbs = mirror(pathOf('poddisruptionbudgets'));
    this.deployments = mirror(pathOf('deployments'), { slim: slimWorkload });
    this.statefulSets = mirror(pathOf('statefulsets'), { slim: slimWorkload });
    this.daemonSets = mirror(pathOf('daemonsets'));
    this.autoscalers = mirror(pathOf('horizontalpodautoscalers'));
    this.claims = mirror(pathOf('persistentvolumeclaims'));
    this.volumes = mirror(pathOf('persistentvolumes'));
    this.attachments = mirror(pathOf('volumeattachments'));
    this.namespaces = mirror(pathOf('namespaces'));
    this.ledger = mirror(pathOf('configmaps', { namespace: ledgerNamespace }), { query: named(LEDGER_NAME) });
  }

  /** What the planner needs. It can do without some kinds, and `unreadable` names those that RBAC refused. */
  async state(): Promise<{ state: ClusterState; unreadable: Resource[] }> {
    const unreadable: Resource[] = [];
    const ifAllowed = <T extends KubeObject>(mirror: Mirror<T>, resource: Resource) =>
      mirror.items().catch((error) => {
        if (!hasCode(error, 403)) throw error;
        unreadable.push(resource);
        return [];
      });
    const [nodes, pods, pdbs, deployments, statefulSets, autoscalers, claims, volumes, namespaces] = await Promise.all([
      this.nodes.items(),
      this.pods.items(),
      this.pdbs.items(),
      ifAllowed(this.deployments, 'deployments'),
      ifAllowed(this.statefulSets, 'statefulsets'),
      ifAllowed(this.autoscalers, 'horizontalpodautoscalers'),
      ifAllowed(this.claims, 'persistentvolumeclaims'),
      ifAllowed(this.volumes, 'persistentvolumes'),
      ifAllowed(this.namespaces, 'namespaces'),
    ]);
    return {
      state: { nodes, pods, pdbs, deployments, statefulSets, autoscalers, claims, volumes, namespaces },
      unreadable: unreadable.sort(),
    };
  }

  close(): void {
    for (const mirror of this.#all) mirror.close();
  }
}

export function listPodsOn(api: KubeApi, node: string): Promise<Pod[]> {
  return api.list(pathOf('pods'), onNode(node));
}

/** Follows one node and its pods, starting from a fresh list, for as long as `use` runs. */
export async function followNode<T>(
  api: KubeApi,
  name: string,
  use: (node: Mirror<Node>, pods: Mirror<Pod>) => Promise<T>,
): Promise<T> {
  const node = new Mirror<Node>(api, pathOf('nodes'), { query: named(name) });
  const pods = new Mirror<Pod>(api, pathOf('pods'), { query: onNode(name) });
  try {
    return await use(node, pods);
  } finally {
    node.close();
    pods.close();
  }
}

function named(name: string): Query {
  return { fieldSelector: `metadata.name=${name}` };
}

function onNode(node: string): Query {
  return { fieldSelector: `spec.nodeName=${node}` };
}
