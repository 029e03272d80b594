// A cluster's pods, counted by controller. A pod names its controller, so a kind that Slipway cannot read is counted too.
import { getOrAdd } from '../collections.js';
import type { Ledger } from '../ledger.js';
import { hasRebooted, peekMark } from '../mark.js';
import type { DaemonSet, HorizontalPodAutoscaler, Node, Pod, PodDisruptionBudget, Workload } from '../objects/kinds.js';
import { isDeleting, isMarked, isReady, readinessChangedAt } from '../objects/nodes.js';
import { controllerOf, isDaemon, isFinished, isMirror, nameOf } from '../objects/pods.js';

/** All that the rule looks at. */
export interface Sight {
  nodes: Node[];
  pods: Pod[];
  deployments: Workload[];
  statefulSets: Workload[];
  daemonSets: DaemonSet[];
  autoscalers: HorizontalPodAutoscaler[];
  pdbs: PodDisruptionBudget[];
  ledger: Ledger;
  now: number;
  /** How many pods the controllers of other kinds ask for, by key, where that could be read. */
  wishes?: ReadonlyMap<string, number>;
  /** A kubelet has just come back, and may not have reported on its pods yet. */
  isUnsettled?: boolean;
  isMachine?(node: Node): boolean;
  isSteady?(pod: Pod, now: number): boolean;
}

export interface WorkloadRef {
  kind: string;
  namespace: string;
  name: string;
  /** Of a kind that Slipway does not follow. */
  apiVersion?: string;
}

export interface Tally {
  ref: WorkloadRef;
  /** Those that run or are about to. */
  pods: Pod[];
  ready: Set<Pod>;
  /** The ready pods that the workload itself counts, which are fewer until `minReadySeconds` have passed. */
  available: number;
  /** Unknown for a kind that cannot be read. */
  wanted?: number;
  daemonSet?: DaemonSet;
}

const STATIC = 'static pod';
const FOLLOWED = ['Deployment', 'StatefulSet', 'DaemonSet'];

export function keyOf({ kind, namespace, name }: WorkloadRef): string {
  return `${kind} ${namespace}/${name}`;
}

/** Whether the pod belongs to its node, and so stays through a drain. */
export function isResident(pod: Pod): boolean {
  return isDaemon(pod) || isMirror(pod);
}

export class Census {
  readonly nodes: Map<string, Node>;
  readonly workloads = new Map<string, Tally>();
  /** The fingerprints that pods had before a reboot which has happened since, by node. */
  readonly #beforeBoot = new Map<string, string[]>();

  constructor(readonly sight: Sight) {
    this.nodes = new Map(sight.nodes.map((node) => [nameOf(node), node]));
    for (const node of sight.nodes.filter(isMarked)) {
      const intent = peekMark(node)?.reboot;
      if (intent && hasRebooted(node, intent)) this.#beforeBoot.set(nameOf(node), Object.values(intent.daemons));
    }
    for (const it of sight.deployments)
      this.#declare('Deployment', it, it.spec.replicas ?? 1, it.status?.availableReplicas);
    for (const it of sight.statefulSets)
      this.#declare('StatefulSet', it, it.spec.replicas ?? 1, it.status?.availableReplicas);
    for (const it of sight.daemonSets)
      this.#declare('DaemonSet', it, it.status?.desiredNumberScheduled ?? 0, it.status?.numberAvailable).daemonSet = it;

    for (const pod of sight.pods) {
      const ref = isLive(pod) ? this.#refOf(pod) : undefined;
      if (!ref) continue;
      const tally = getOrAdd(this.workloads, keyOf(ref), () => this.#empty(ref));
      tally.pods.push(pod);
      if (this.#isReady(pod)) tally.ready.add(pod);
    }
    for (const tally of this.workloads.values()) tally.available = Math.min(tally.available, tally.ready.size);
  }

  tallyOf(ref: WorkloadRef): Tally {
    return this.workloads.get(keyOf(ref)) ?? { ...this.#empty(ref), available: 0 };
  }

  #declare(kind: string, object: Workload | DaemonSet, wanted: number, available = 0): Tally {
    const { namespace = '', name } = object.metadata;
    const tally: Tally = {
      ...{ ref: { kind, namespace, name }, pods: [], ready: new Set() },
      available: object.spec.minReadySeconds ? available : Infinity,
      wanted: isDeleting(object) ? 0 : wanted,
    };
    this.workloads.set(keyOf(tally.ref), tally);
    return tally;
  }

  #empty(ref: WorkloadRef): Tally {
    return { ref, pods: [], ready: new Set(), available: Infinity, wanted: this.#wishOf(ref) };
  }

  #wishOf(ref: WorkloadRef): number | undefined {
    if (ref.kind === STATIC) return 1;
    // It is of a kind that is listed, and so has been deleted.
    if (ref.apiVersion === undefined) return 0;
    const autoscaler = this.sight.autoscalers.find(
      ({ metadata, spec: { scaleTargetRef: target } }) =>
        metadata.namespace === ref.namespace && target.name === ref.name && !FOLLOWED.includes(target.kind),
    );
    return this.sight.wishes?.get(keyOf(ref)) ?? (autoscaler?.status?.desiredReplicas || undefined);
  }

  #refOf(pod: Pod): WorkloadRef | undefined {
    const { namespace = '', labels = {} } = pod.metadata;
    if (isMirror(pod)) return { kind: STATIC, namespace, name: pod.metadata.name };
    const owner = controllerOf(pod);
    if (!owner) return undefined;
    const { apiVersion, kind, name } = owner;
    if (FOLLOWED.includes(kind))
      return apiVersion === 'apps/v1'
        ? { kind, namespace, name }
        : { kind: `${kind}.${apiVersion.split('/')[0]}`, namespace, name, apiVersion };
    if (kind !== 'ReplicaSet') return { kind, namespace, name, apiVersion };

    // Whatever rolls ReplicaSets out names each after itself and the template's hash. They count as one.
    const hash = Object.keys(labels).find(
      (key) => key.endsWith('pod-template-hash') && name.endsWith(`-${labels[key]}`),
    );
    const family = hash ? name.slice(0, -`-${labels[hash]}`.length) : name;
    const deployment = { kind: 'Deployment', namespace, name: family };
    const isDeployed = hash === 'pod-template-hash' && this.workloads.has(keyOf(deployment));
    return isDeployed ? deployment : { kind, namespace, name: family, apiVersion };
  }

  /** For a while after a boot, a pod's status is still the one from before it. */
  #isReady(pod: Pod): boolean {
    if (!isReady(pod) || this.sight.isSteady?.(pod, this.sight.now) === false) return false;
    const before = this.#beforeBoot.get(pod.spec.nodeName ?? '');
    if (!before?.some((fingerprint) => `${fingerprintOf(pod)} `.startsWith(`${fingerprint} `))) return true;
    return startsOf(pod).length === 0 && !this.sight.isUnsettled;
  }
}

/** Of each ready pod, by its DaemonSet or else its own name, something that a restart changes. */
export function fingerprintsOf(pods: Pod[]): Record<string, string> {
  const keyFor = (pod: Pod) => (isDaemon(pod) ? `${pod.metadata.namespace}/${controllerOf(pod)?.name}` : nameOf(pod));
  return Object.fromEntries(pods.filter(isReady).map((pod) => [keyFor(pod), fingerprintOf(pod)]));
}

function fingerprintOf(pod: Pod): string {
  const restarts = pod.status?.containerStatuses?.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0);
  return [`${pod.metadata.name} ${readinessChangedAt(pod)} ${restarts}`, ...startsOf(pod).slice(0, 1)].join(' ');
}

function startsOf({ status }: Pod): string[] {
  return status?.containerStatuses?.flatMap(({ state }) => state?.running?.startedAt ?? []) ?? [];
}

/** A pod that runs to completion is not meant to stay ready, whatever its controller. */
function isLive(pod: Pod): boolean {
  return !isFinished(pod) && !isDeleting(pod) && (pod.spec.restartPolicy ?? 'Always') === 'Always';
}
