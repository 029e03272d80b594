import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../core/duration.js';
import { emptyLedger } from '../../../core/ledger.js';
import { type Mark, newMark } from '../../../core/mark.js';
import type { Node, Pod } from '../../../core/objects/kinds.js';
import { isControlPlane, MARK_ANNOTATION } from '../../../core/objects/nodes.js';
import { Census, fingerprintsOf, type Sight } from '../../../core/well/census.js';
import { maintenancesIn } from '../../../core/well/excuses.js';
import { findLosses } from '../../../core/well/losses.js';
import { noteBaseline, noteWell, standardOfBaseline, standardOfMark } from '../../../core/well/notes.js';
import { ago, NOW, PaperCluster, unready } from '../../support/paper-cluster.js';

const sightOf = ({ state }: PaperCluster): Sight => ({ ...state, daemonSets: [], ledger: emptyLedger(), now: NOW });
const nodeOf = ({ state }: PaperCluster, name: string) => state.nodes.find((it) => it.metadata.name === name) as Node;
const blank = () => newMark({ id: '', workflowId: '', run: '' }, '');

function takeOut(cluster: PaperCluster, name: string, phase: Mark['phase']): Mark {
  const sight = sightOf(cluster);
  const node = nodeOf(cluster, name);
  const mark = { ...blank(), phase, ...noteWell(node, new Census(sight), maintenancesIn(sight)) };
  node.metadata.annotations = { [MARK_ANNOTATION]: JSON.stringify(mark) };
  node.spec.unschedulable = true;
  return mark;
}

/** Replaces the pod by a new one that is not ready. */
function replace(cluster: PaperCluster, index: number, nodeName?: string): Pod {
  const pod = cluster.state.pods[index] as Pod;
  return Object.assign(pod, {
    metadata: { ...pod.metadata, creationTimestamp: ago(MINUTE) },
    spec: { ...pod.spec, nodeName },
    status: unready(MINUTE),
  });
}

function gateOf(cluster: PaperCluster) {
  const baseline = noteBaseline(new Census(sightOf(cluster)), []);
  return () => {
    const [census, maintenances] = [new Census(sightOf(cluster)), maintenancesIn(sightOf(cluster))];
    return findLosses(standardOfBaseline(baseline, census, maintenances), census, maintenances).map(({ what }) => what);
  };
}

const lossesOf = (cluster: PaperCluster, mark: Mark) =>
  findLosses(standardOfMark('a', mark), new Census(sightOf(cluster)), []).map(({ what }) => what);

describe('a maintenance', () => {
  it.each([
    ['under way explains a replacement that is starting', 'working', 'b', 0],
    ['that holds its node explains a replacement with nowhere to go', 'held', undefined, 0],
    ['that holds its node does not explain a replacement that has a node', 'held', 'b', 1],
  ] as const)('%s', (_, phase, lands, lacking) => {
    const cluster = new PaperCluster('a', 'b').app('web', { on: ['a', 'b', 'b'], status: { 2: unready(MINUTE) } });
    const gate = gateOf(cluster);
    takeOut(cluster, 'a', phase);
    replace(cluster, 0, lands);
    expect(gate()).toEqual(lacking ? ['Deployment apps/web lacks 1 ready pod'] : []);
  });

  it('explains nothing elsewhere while its own pod still runs', () => {
    const cluster = new PaperCluster('a', 'b').app('web', { on: ['a', 'b'] });
    const gate = gateOf(cluster);
    takeOut(cluster, 'a', 'working');
    replace(cluster, 1, 'b');
    expect(gate()).toEqual(['Deployment apps/web lacks 1 ready pod']);
  });

  it('answers for what an earlier one had borrowed when it began', () => {
    const cluster = new PaperCluster('a', 'b', 'c').app('web', { on: ['b', 'a'] });
    takeOut(cluster, 'b', 'working');
    replace(cluster, 0, 'c');
    expect(takeOut(cluster, 'a', 'working').workloads).toMatchObject([{ name: 'web', ready: 2, podsHere: 1 }]);
  });

  it('never explains more pods than its node had', () => {
    const pods = fc.array(fc.record({ on: fc.constantFrom('a', 'b'), isLost: fc.boolean() }), { minLength: 1 });
    const property = fc.property(pods, fc.constantFrom('working', 'held'), (all, phase) => {
      const cluster = new PaperCluster('a', 'b').app('web', { on: all.map(({ on }) => on) });
      const gate = gateOf(cluster);
      takeOut(cluster, 'a', phase);
      for (const [index, { isLost }] of all.entries()) if (isLost) replace(cluster, index);
      const left = all.filter(({ on, isLost }) => on === 'b' && isLost).length;
      expect(gate()).toEqual(left > 0 ? [expect.stringContaining(`lacks ${left} ready`)] : []);
    });
    fc.assert(property, { seed: 14 });
  });
});

it.each([
  ['3% less memory', { allocatable: { memory: '15.5Gi' } }, []],
  ['half its memory', { allocatable: { memory: '8Gi' } }, ['a has 8Gi of its 16Gi memory']],
  ['one GPU less', { allocatable: { gpu: '11' } }, ['a has 11 of its 12 gpu']],
  ['a problem that has gone', { conditions: { DiskPressure: 'False' } }, []],
  ['a problem that it had before', { conditions: { DiskPressure: 'True' } }, []],
  ['a new problem', { conditions: { KernelDeadlock: 'True' } }, ['a has the condition KernelDeadlock=True']],
  ['a part that is not ready', { conditions: { StorageReady: 'False' } }, ['a has the condition StorageReady=False']],
  ['news that is no problem', { conditions: { RebootRequired: 'True' } }, []],
])('judges a node that comes back with %s', (_, change, losses) => {
  const cluster = new PaperCluster().node('a', { allocatable: { gpu: '12' } });
  const { status = {} } = nodeOf(cluster, 'a');
  const former = {
    Ready: 'True',
    DiskPressure: 'True',
    KernelDeadlock: 'False',
    StorageReady: 'True',
    RebootRequired: 'False',
  };
  const report = (conditions: object) => Object.entries(conditions).map(([type, status]) => ({ type, status }));
  status.conditions = report(former);
  const mark = takeOut(cluster, 'a', 'working');
  status.conditions = report({ ...former, ...change.conditions });
  status.allocatable = { ...status.allocatable, ...change.allocatable };
  expect(lossesOf(cluster, mark)).toEqual(losses);
});

it("does not believe a static pod's Ready from before the boot, however long it stands", () => {
  const running = (startedAt: string) => ({
    conditions: [{ type: 'Ready', status: 'True' }],
    containerStatuses: [{ name: 'etcd', state: { running: { startedAt } } }],
  });
  const metadata = { annotations: { 'kubernetes.io/config.mirror': 'x' } };
  const cluster = new PaperCluster('a').app('etcd', { on: ['a'], kind: 'none', metadata, status: { 0: running('1') } });
  const reboot = { by: '', bootId: 'boot-0', at: '', deadline: '', daemons: fingerprintsOf(cluster.state.pods) };
  const mark = { ...takeOut(cluster, 'a', 'working'), reboot };
  nodeOf(cluster, 'a').metadata.annotations = { [MARK_ANNOTATION]: JSON.stringify(mark) };

  expect(lossesOf(cluster, mark)).toEqual(['static pod apps/etcd-0 is not ready on a']);
  Object.assign(cluster.state.pods[0] ?? {}, { status: running('2') });
  expect(lossesOf(cluster, mark)).toEqual([]);
});

it('holds a mark of 0.1.0 to what it has noted', () => {
  const cluster = new PaperCluster('a', 'b').app('web', { on: ['b', undefined] });
  const workloads = [{ kind: 'Deployment' as const, namespace: 'apps', name: 'web', ready: 2, podsHere: 1 }];
  expect(lossesOf(cluster, { ...blank(), workloads })).toEqual(['Deployment apps/web lacks 1 ready pod']);
});

it.each([
  ['node-role.kubernetes.io/control-plane', '', true],
  ['node-role.kubernetes.io/controlplane', 'true', true],
  ['node-role.kubernetes.io/master', 'true', true],
  ['node-role.kubernetes.io/etcd', 'true', true],
  ['node.kubernetes.io/microk8s-controlplane', 'microk8s-controlplane', true],
  ['node.k0sproject.io/role', 'control-plane', true],
  ['kubernetes.io/role', 'master', true],
  ['kubernetes.io/role', 'node', false],
  ['node-role.kubernetes.io/etcd', 'false', false],
  ['node-role.kubernetes.io/worker', '', false],
])('takes %s=%s for a member of the control plane: %s', (key, value, is) => {
  expect(isControlPlane(nodeOf(new PaperCluster().node('a', { labels: { [key]: value } }), 'a'))).toBe(is);
});
