// Cluster states written down by hand, for the planner's tests and its speed benchmark.
import { MINUTE } from '../../core/duration.js';
import type { Policy, Remedy } from '../../core/fleet/model.js';
import { type Mark, newMark } from '../../core/mark.js';
import type { Labels, Metadata, Node, Pod, PodDisruptionBudget, PodSpec } from '../../core/objects/kinds.js';
import { MARK_ANNOTATION } from '../../core/objects/nodes.js';
import { Planner } from '../../core/plan/index.js';
import type { ClusterState, NodeFacts, NodePlan } from '../../core/plan/model.js';

export const NOW: number = Date.parse('2027-01-15T12:00:00Z');
export const HOST = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

const POLICY: Policy = {
  action: 'reboot',
  maxUnavailable: 1,
  budgetTimeout: 30 * MINUTE,
  oneZoneAtATime: false,
  notice: 0,
  drain: { timeout: 15 * MINUTE, remedies: [], allowUnmanagedPods: false, waitForPdbs: [], volumeTimeout: MINUTE },
  loadBalancers: { wait: 0, timeout: 5 * MINUTE },
  reboot: { timeout: 20 * MINUTE },
  restore: { timeout: 10 * MINUTE },
  hooks: { beforeReboot: [], afterReboot: [] },
  health: { gates: [], interval: MINUTE, grace: MINUTE },
};

export interface Circumstances extends Partial<Omit<NodeFacts, 'policy'>> {
  policy?: Partial<Policy>;
  drain?: Partial<Policy['drain']>;
  remedies?: Remedy[];
}

export function factsOf({ policy, drain, remedies = [], ...facts }: Circumstances = {}): NodeFacts {
  const merged = { ...POLICY, drain: { ...POLICY.drain, remedies, ...drain }, ...policy };
  return { policy: merged, named: false, ours: false, now: NOW, canAddNode: true, ...facts };
}

export interface NodeOptions extends Partial<Metadata> {
  zone?: string;
  allocatable?: Labels;
  spec?: Node['spec'];
  ready?: boolean;
  bootID?: string;
}

export interface AppOptions {
  /** One entry for each replica: its node, or nothing for a pending one. */
  on: (string | undefined)[];
  kind?: 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'Job' | 'none';
  cpu?: string;
  spec?: Partial<PodSpec>;
  metadata?: Partial<Metadata>;
  pdb?: PodDisruptionBudget['spec'];
  /** By replica, where it is not simply ready. */
  status?: Record<number, Pod['status']>;
}

export function ago(duration: number): string {
  return new Date(NOW - duration).toISOString();
}

export function unready(since: number, reason?: string, phase = 'Running'): Pod['status'] {
  return {
    phase,
    conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: ago(since) }],
    containerStatuses: [{ name: 'main', state: reason ? { waiting: { reason } } : {} }],
  };
}

export function metadataOf(name: string, more: Partial<Metadata> = {}): Metadata {
  return { name, uid: `uid-${name}`, resourceVersion: '1', creationTimestamp: ago(60 * MINUTE), ...more };
}

export class PaperCluster {
  readonly state: ClusterState = {
    nodes: [],
    pods: [],
    pdbs: [],
    deployments: [],
    statefulSets: [],
    autoscalers: [],
    claims: [],
    volumes: [],
    namespaces: [],
    jobs: [],
    webhooks: [],
    services: [],
  };

  constructor(...nodes: string[]) {
    for (const name of nodes) this.node(name);
  }

  node(name: string, options: NodeOptions = {}): this {
    const { zone = 'z1', allocatable, spec = {}, ready = true, bootID = 'boot-1', labels, ...metadata } = options;
    this.state.nodes.push({
      metadata: metadataOf(name, { ...metadata, labels: { [HOST]: name, [ZONE]: zone, ...labels } }),
      spec,
      status: {
        conditions: [{ type: 'Ready', status: ready ? 'True' : 'Unknown' }],
        allocatable: { cpu: '4', memory: '16Gi', pods: '110', ...allocatable },
        nodeInfo: { bootID },
      },
    });
    return this;
  }

  app(name: string, { on, kind = 'Deployment', cpu = '100m', pdb, status, ...more }: AppOptions): this {
    const namespace = more.metadata?.namespace ?? 'apps';
    const labels = { app: name, ...more.metadata?.labels };
    const spec = { containers: [{ name: 'main', image: 'app', resources: { requests: { cpu } } }], ...more.spec };
    const owner = kind === 'Deployment' ? { kind: 'ReplicaSet', name: `${name}-h4sh` } : { kind, name };
    const workloads = { Deployment: this.state.deployments, StatefulSet: this.state.statefulSets }[kind as string];
    workloads?.push({
      metadata: metadataOf(name, { namespace }),
      spec: { replicas: on.length, selector: { matchLabels: { app: name } }, template: { metadata: { labels }, spec } },
    });
    for (const [index, nodeName] of on.entries()) {
      const running = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
      this.state.pods.push({
        metadata: metadataOf(`${name}-${index}`, {
          ...more.metadata,
          namespace,
          labels: { ...labels, 'pod-template-hash': 'h4sh' },
          ownerReferences:
            kind === 'none' ? [] : [{ ...owner, apiVersion: 'v1', uid: `uid-${name}`, controller: true }],
        }),
        spec: { ...spec, nodeName },
        status: status?.[index] ?? (nodeName ? running : { phase: 'Pending' }),
      });
    }
    return pdb ? this.pdb(name, { selector: { matchLabels: { app: name } }, ...pdb }, namespace) : this;
  }

  pdb(name: string, spec: PodDisruptionBudget['spec'], namespace = 'apps'): this {
    this.state.pdbs.push({ metadata: metadataOf(name, { namespace }), spec });
    return this;
  }

  /** A claim bound to a volume that only the nodes with this label reach. */
  claim(name: string, key: string, value: string, accessMode = 'ReadWriteOnce'): this {
    const required = { nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values: [value] }] }] };
    this.state.volumes.push({ metadata: metadataOf(`pv-${name}`), spec: { nodeAffinity: { required } } });
    this.state.claims.push({
      metadata: metadataOf(name, { namespace: 'apps' }),
      spec: { volumeName: `pv-${name}`, accessModes: [accessMode] },
    });
    return this;
  }

  plan(node = 'a', circumstances: Circumstances = {}): NodePlan {
    return new Planner(this.state).plan(node, factsOf(circumstances));
  }
}

/** A node that a run has out of service. With `ourCordon` false, it was cordoned already. */
export function underMaintenance(phase: Mark['phase'], ourCordon = true): NodeOptions {
  const mark: Mark = { ...newMark({ id: '1', workflowId: 'w', run: 'r' }, ago(MINUTE)), phase, cordoned: ourCordon };
  return { annotations: { [MARK_ANNOTATION]: JSON.stringify(mark) }, spec: { unschedulable: true }, ready: false };
}

export function mounting(claimName: string): Partial<PodSpec> {
  return { volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] };
}

export function keepingAway(app: string, topologyKey: string = HOST, more: object = {}): Partial<PodSpec> {
  const term = { topologyKey, labelSelector: { matchLabels: { app } }, ...more };
  return { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
}

export function keepingNear(app: string, topologyKey: string = HOST): Partial<PodSpec> {
  const term = { topologyKey, labelSelector: { matchLabels: { app } } };
  return { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
}

export function spreading(app: string, topologyKey: string, more: object = {}): Partial<PodSpec> {
  const spread = {
    topologyKey,
    maxSkew: 1,
    whenUnsatisfiable: 'DoNotSchedule',
    labelSelector: { matchLabels: { app } },
  };
  return { topologySpreadConstraints: [{ ...spread, ...more }] };
}

export function listening(hostPort: number, more: object = {}): Partial<PodSpec> {
  return { containers: [{ name: 'main', image: 'app', ports: [{ containerPort: hostPort, hostPort, ...more }] }] };
}

/** `ready`, `skipped busy`, `blocked pdb-no-room never`: a plan in a few words, for tables. */
export function gist({ verdict, reasons }: NodePlan): string {
  const words = reasons.map(({ code, permanent }) => (verdict === 'blocked' && permanent ? `${code} never` : code));
  return [verdict, ...words].join(' ');
}

export function warningCodes({ warnings }: NodePlan): string[] {
  return warnings.map(({ code }) => code);
}
