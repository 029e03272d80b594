import { getOrAdd, groupBy } from '../collections.js';
import type {
  HorizontalPodAutoscaler,
  KubeObject,
  LabelSelector,
  Labels,
  Node,
  OwnerReference,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  PodAffinityTerm,
  PodDisruptionBudget,
  Workload,
} from '../objects/kinds.js';
import { isDeleting, isWindows } from '../objects/nodes.js';
import { controllerOf, isFinished, nameOf } from '../objects/pods.js';
import { PodsByLabel, SelectorsByLabel } from './label-index.js';
import type { ClusterState } from './model.js';
import { antiAffinityOf } from './placement/terms.js';

export interface Resident {
  pod: Pod;
  node: Node;
}

/** A pod that keeps others out of its topology domain. */
export interface Repeller extends Resident {
  term: PodAffinityTerm;
}

export function namespaceOf({ metadata }: KubeObject): string {
  return metadata.namespace ?? '';
}

/** As `namespace/name`. */
export function claimsOf(pod: Pod): string[] {
  const names = pod.spec.volumes?.flatMap(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? []);
  return names?.map((name) => `${namespaceOf(pod)}/${name}`) ?? [];
}

export function ordinalOf({ metadata: { name } }: Pod): number {
  return Number(name.slice(name.lastIndexOf('-') + 1));
}

/** A cluster's state, indexed. It never changes; a `Layout` lays changes over it. */
export class Cluster {
  readonly nodes: Node[];
  /** The pods that hold a place or wait for one. Those that are about to vanish hold none. */
  readonly pods: Pod[];
  readonly pending: Pod[];
  readonly terminating: Pod[];
  /** The nodes, by whether they run Windows. */
  readonly nodesByWindows: Map<boolean, Node[]>;

  private readonly nodesByName: Map<string, Node>;
  private readonly podsByNode: Map<string, Pod[]>;
  private readonly podsByNamespace: Map<string, PodsByLabel>;
  private readonly residentsAmong = new WeakMap<Pod[], Resident[]>();
  private readonly budgets = new Map<string, SelectorsByLabel<PodDisruptionBudget>>();
  private readonly deployments: Map<string, Workload>;
  private readonly statefulSets: Map<string, Workload>;
  private readonly workloads = new Map<OwnerReference, Workload | null>();
  private readonly claims: Map<string, PersistentVolumeClaim>;
  private readonly volumes: Map<string, PersistentVolume>;
  private readonly namespacesByName: Map<string, KubeObject>;
  private podsByController?: Map<string, Pod[]>;
  private podsByClaim?: Map<string, Pod[]>;
  private readonly repellers = new SelectorsByLabel<Repeller>();

  constructor(readonly state: ClusterState) {
    const unfinished = state.pods.filter((pod) => !isFinished(pod));
    this.nodes = state.nodes;
    this.pods = unfinished.filter((pod) => !isDeleting(pod) || pod.metadata.finalizers?.length);
    this.pending = this.pods.filter((pod) => !pod.spec.nodeName && !isDeleting(pod));
    this.terminating = state.pods.filter(isDeleting);
    this.nodesByWindows = groupBy(state.nodes, isWindows);
    this.nodesByName = byName(state.nodes);
    this.podsByNode = groupBy(this.pods, (pod) => pod.spec.nodeName);
    this.podsByNamespace = new Map(
      [...groupBy(this.pods, namespaceOf)].map(([namespace, pods]) => [namespace, new PodsByLabel(pods)]),
    );
    this.deployments = byName(state.deployments);
    this.statefulSets = byName(state.statefulSets);
    this.claims = byName(state.claims);
    this.volumes = byName(state.volumes);
    this.namespacesByName = byName(state.namespaces);
    for (const pdb of state.pdbs) {
      getOrAdd(this.budgets, namespaceOf(pdb), () => new SelectorsByLabel()).add(pdb.spec.selector, pdb);
    }
    for (const pod of this.pods.filter(({ spec }) => spec.affinity?.podAntiAffinity)) {
      const node = this.node(pod.spec.nodeName ?? '');
      if (node) for (const term of antiAffinityOf(pod)) this.repellers.add(term.labelSelector, { pod, node, term });
    }
  }

  node(name: string): Node | undefined {
    return this.nodesByName.get(name);
  }

  podsOn(node: string): Pod[] {
    return this.podsByNode.get(node) ?? [];
  }

  select(namespace: string, selector: LabelSelector): Pod[] {
    return this.podsByNamespace.get(namespace)?.select(selector) ?? [];
  }

  /** Those of the selected pods that are on a node. */
  residents(namespace: string, selector: LabelSelector): Resident[] {
    const pods = this.select(namespace, selector);
    return getOrAdd(this.residentsAmong, pods, () =>
      pods.flatMap((pod) => {
        const node = this.node(pod.spec.nodeName ?? '');
        return node ? [{ pod, node }] : [];
      }),
    );
  }

  /** The anti-affinity terms that match these labels, in whatever namespace. */
  repellersOf(labels: Labels | undefined): Repeller[] {
    return this.repellers.matching(labels);
  }

  budgetsOf(pod: Pod): PodDisruptionBudget[] {
    return this.budgets.get(namespaceOf(pod))?.matching(pod.metadata.labels) ?? [];
  }

  namespaces(): string[] {
    return [...new Set([...this.namespacesByName.keys(), ...this.podsByNamespace.keys()])];
  }

  namespaceLabels(name: string): Labels {
    return this.namespacesByName.get(name)?.metadata.labels ?? { 'kubernetes.io/metadata.name': name };
  }

  deploymentOf(pod: Pod): Workload | undefined {
    return controllerOf(pod)?.kind === 'ReplicaSet' ? this.workloadOf(pod) : undefined;
  }

  statefulSetOf(pod: Pod): Workload | undefined {
    return controllerOf(pod)?.kind === 'StatefulSet' ? this.workloadOf(pod) : undefined;
  }

  workloadOf(pod: Pod): Workload | undefined {
    const owner = controllerOf(pod);
    return owner && (getOrAdd(this.workloads, owner, () => this.findWorkload(pod, owner) ?? null) ?? undefined);
  }

  /** The pods of the same controller, this one included. */
  siblingsOf(pod: Pod): Pod[] {
    this.podsByController ??= groupBy(this.pods, (it) => controllerOf(it)?.uid);
    return this.podsByController.get(controllerOf(pod)?.uid ?? '') ?? [pod];
  }

  podsMounting(claim: PersistentVolumeClaim): Pod[] {
    if (!this.podsByClaim) {
      this.podsByClaim = new Map();
      for (const pod of this.pods)
        for (const name of claimsOf(pod)) getOrAdd(this.podsByClaim, name, () => []).push(pod);
    }
    return this.podsByClaim.get(nameOf(claim)) ?? [];
  }

  /** What an operator calls the thing that this pod is part of. */
  subjectOf(pod: Pod): string {
    const name = this.deploymentOf(pod)?.metadata.name ?? controllerOf(pod)?.name ?? pod.metadata.name;
    return `${namespaceOf(pod)}/${name}`;
  }

  autoscalerOf(deployment: Workload): HorizontalPodAutoscaler | undefined {
    return this.state.autoscalers.find((autoscaler) => {
      const { kind, name } = autoscaler.spec.scaleTargetRef;
      return kind === 'Deployment' && `${namespaceOf(autoscaler)}/${name}` === nameOf(deployment);
    });
  }

  /** One entry for each claim that the pod mounts, with as much as is known of it. */
  storageOf(pod: Pod): { claim?: PersistentVolumeClaim | undefined; volume?: PersistentVolume | undefined }[] {
    return (pod.spec.volumes ?? []).flatMap(({ persistentVolumeClaim }) => {
      if (!persistentVolumeClaim) return [];
      const claim = this.claims.get(`${namespaceOf(pod)}/${persistentVolumeClaim.claimName}`);
      return [{ claim, volume: this.volumes.get(claim?.spec.volumeName ?? '') }];
    });
  }

  private findWorkload(pod: Pod, { kind, name }: OwnerReference): Workload | undefined {
    if (kind === 'StatefulSet') return this.statefulSets.get(`${namespaceOf(pod)}/${name}`);
    // A Deployment names its ReplicaSets after itself and the template's hash.
    const suffix = `-${pod.metadata.labels?.['pod-template-hash']}`;
    if (kind !== 'ReplicaSet' || !name.endsWith(suffix)) return undefined;
    return this.deployments.get(`${namespaceOf(pod)}/${name.slice(0, -suffix.length)}`);
  }
}

function byName<T extends KubeObject>(objects: T[]): Map<string, T> {
  return new Map(objects.map((object) => [nameOf(object), object]));
}
