import { describe, expect, it } from 'vitest';
import type { Container, Pod, PodSpec } from '../../../core/objects/kinds.js';
import { Placement } from '../../../core/plan/index.js';
import { requestsOf } from '../../../core/plan/placement/resources.js';
import {
  type AppOptions,
  HOST,
  keepingAway,
  keepingNear,
  listening,
  mounting,
  type NodeOptions,
  PaperCluster,
  spreading,
  ZONE,
} from '../../support/paper-cluster.js';

function nodesFor({ state }: PaperCluster): string {
  return new Placement(state).nodesFor(state.pods.find((pod) => pod.metadata.name === 'web-0') as Pod).join('');
}

function container(cpu: string, more: Partial<Container> = {}): Container {
  return { name: `c-${cpu}`, resources: { requests: { cpu } }, ...more };
}

describe("a pod's requests", () => {
  const sidecar = container('200m', { restartPolicy: 'Always' });

  it.each<[string, Partial<PodSpec>, number]>([
    ['add up its containers', { containers: [container('1'), container('250m')] }, 1250],
    ['rise to its largest init container', { initContainers: [container('2'), container('1500m')] }, 2000],
    ['include sidecars', { initContainers: [sidecar] }, 1200],
    ['add a sidecar to the init containers after it', { initContainers: [sidecar, container('2')] }, 2200],
    ['do not add it to those before it', { initContainers: [container('2'), sidecar] }, 2000],
    ['include overhead', { overhead: { cpu: '50m' } }, 1050],
    ['are replaced by requests for the whole pod', { resources: { requests: { cpu: '3' } } }, 3000],
    ['default to limits', { containers: [{ name: 'c', resources: { limits: { cpu: '2' } } }] }, 2000],
  ])('%s', (_, spec, cpu) => {
    expect(requestsOf({ containers: [container('1')], ...spec })).toEqual({ cpu, pods: 1 });
  });
});

describe('another node', () => {
  const tainted = (effect: string): NodeOptions => ({ spec: { taints: [{ key: 'gpu', value: 'yes', effect }] } });
  const gpu = { containers: [{ name: 'main', resources: { requests: { 'nvidia.com/gpu': '1' } } }] };
  const requiring = (term: object): Partial<PodSpec> => ({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
  });

  it.each<[string, NodeOptions, Partial<PodSpec>]>([
    ['with exactly enough CPU', { allocatable: { cpu: '100m' } }, {}],
    ['with the extended resource', { allocatable: { 'nvidia.com/gpu': '1' } }, gpu],
    ['with a taint that is only a preference', tainted('PreferNoSchedule'), {}],
    ['with a tolerated taint', tainted('NoSchedule'), { tolerations: [{ key: 'gpu', value: 'yes' }] }],
    [
      'that is cordoned, if it tolerates all',
      { spec: { unschedulable: true } },
      { tolerations: [{ operator: 'Exists' }] },
    ],
    [
      'that its affinity asks for',
      {},
      requiring({ matchExpressions: [{ key: ZONE, operator: 'In', values: ['z1'] }] }),
    ],
  ])('takes the pod %s', (_, node, spec) => {
    expect(nodesFor(new PaperCluster('a').node('b', node).app('web', { on: ['a'], spec }))).toBe('b');
  });

  it.each<[string, NodeOptions, Partial<PodSpec>]>([
    ['with too little CPU', { allocatable: { cpu: '99m' } }, {}],
    ['at its pod limit', { allocatable: { pods: '0' } }, {}],
    ['without the extended resource', {}, gpu],
    ['with a taint', tainted('NoExecute'), {}],
    ['with a taint of another value', tainted('NoSchedule'), { tolerations: [{ key: 'gpu', value: 'no' }] }],
    ['that is cordoned', { spec: { unschedulable: true } }, {}],
    ['that is not ready', { ready: false }, {}],
    ['outside its selector', {}, { nodeSelector: { pool: 'system' } }],
    ['of another name', {}, requiring({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] })],
    ['under an empty affinity term', {}, requiring({})],
    ['of another OS', { labels: { 'kubernetes.io/os': 'windows' } }, { os: { name: 'linux' } }],
    ['when its template names a node', {}, { nodeName: 'a' }],
  ])('refuses the pod %s', (_, node, spec) => {
    const cluster = new PaperCluster().node('a', { allocatable: { 'nvidia.com/gpu': '1' } }).node('b', node);
    expect(nodesFor(cluster.app('web', { on: ['a'], spec }))).toBe('');
  });
});

describe('with a and b in one zone and c in another, a pod leaving a', () => {
  const elsewhere = { namespace: 'other' };

  it.each<[string, Partial<AppOptions>, AppOptions | undefined, string]>([
    ['avoids a node that is full', {}, { on: ['b'], cpu: '4' }, 'c'],
    ['ignores finished pods', {}, { on: ['b'], cpu: '4', status: { 0: { phase: 'Succeeded' } } }, 'bc'],
    ['avoids a taken host port', { spec: listening(80) }, { on: ['b'], spec: listening(80) }, 'c'],
    [
      'shares a port with another protocol',
      { spec: listening(53) },
      { on: ['b'], spec: listening(53, { protocol: 'UDP' }) },
      'bc',
    ],
    ['stays within reach of its volume', { spec: mounting('data') }, undefined, 'b'],
    ['follows its affinity', { spec: keepingNear('db') }, { on: ['c'] }, 'c'],
    ['cannot follow a pod that stays behind', { spec: keepingNear('db') }, { on: ['a'] }, ''],
    ['may be the first of its kind', { spec: keepingNear('web') }, undefined, 'bc'],
    ['keeps its own distance', { spec: keepingAway('db', ZONE) }, { on: ['a'] }, 'c'],
    ['is kept away by others', {}, { on: ['c'], spec: keepingAway('web') }, 'b'],
    ['is not kept away by its former self', { spec: keepingAway('web', ZONE) }, undefined, 'bc'],
    ['is not kept away from another namespace', {}, { on: ['c'], spec: keepingAway('web'), metadata: elsewhere }, 'bc'],
    [
      'is kept away by a namespace selector',
      {},
      { on: ['c'], spec: keepingAway('web', HOST, { namespaceSelector: {} }), metadata: elsewhere },
      'b',
    ],
    ['spreads over zones', { on: ['a', 'c'], spec: spreading('web', ZONE) }, undefined, 'b'],
    [
      'counts the node that it leaves as a domain',
      { on: ['a', 'b', 'c'], spec: spreading('web', HOST) },
      undefined,
      '',
    ],
    ['honours minDomains', { on: ['a', 'b', 'c'], spec: spreading('web', ZONE, { minDomains: 3 }) }, undefined, ''],
    ['has no replacement without a controller', { kind: 'none' }, undefined, ''],
  ])('%s', (_, web, db, nodes) => {
    const cluster = new PaperCluster('a', 'b').node('c', { zone: 'z2' }).claim('data', ZONE, 'z1');
    cluster.app('web', { on: ['a'], ...web });
    expect(nodesFor(db ? cluster.app('db', db) : cluster)).toBe(nodes);
  });
});

describe('a replacement', () => {
  it.each([
    ['an old ReplicaSet keeps its own template', 'Deployment', 0, 'bc'],
    ['a StatefulSet takes its newest template', 'StatefulSet', 0, 'c'],
    ['a partition holds that back', 'StatefulSet', 1, 'bc'],
  ])('during an update: %s', (_, kind, partition, nodes) => {
    const cluster = new PaperCluster('a', 'b').node('c', { labels: { pool: 'new' } }).app('web', { on: ['a'], kind });
    for (const workload of [...cluster.state.deployments, ...cluster.state.statefulSets]) {
      workload.spec.template.spec.nodeSelector = { pool: 'new' };
      workload.spec.updateStrategy = { rollingUpdate: { partition } };
      workload.status = { updateRevision: 'new' };
    }
    expect(nodesFor(cluster)).toBe(nodes);
  });

  it('is as large as admission made its youngest sibling', () => {
    const cluster = new PaperCluster('a', 'b').node('c', { allocatable: { cpu: '1' } }).app('web', { on: ['a', 'a'] });
    cluster.state.pods[1].spec.containers = [container('2')];
    cluster.state.pods[1].metadata.creationTimestamp = '2027-01-15T11:59:00.000Z';
    expect(nodesFor(cluster)).toBe('b');
  });

  it.each([
    ['counts', [{ name: 'main' }], 'b'],
    ["gives way to a container's request", [container('100m')], 'bc'],
  ])('has a limit for the whole pod, which %s', (_, containers, nodes) => {
    const cluster = new PaperCluster('a', 'b').node('c', { allocatable: { cpu: '1' } });
    expect(nodesFor(cluster.app('web', { on: ['a'], spec: { containers, resources: { limits: { cpu: '2' } } } }))).toBe(
      nodes,
    );
  });

  it('gets again the sidecar that admission gave the running pod', () => {
    const cluster = new PaperCluster('a', 'b').node('c', { allocatable: { cpu: '1' } }).app('web', { on: ['a'] });
    for (const { spec } of cluster.state.pods) spec.containers = [...spec.containers, container('1')];
    expect(nodesFor(cluster)).toBe('b');
  });
});
