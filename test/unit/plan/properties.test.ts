import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../core/duration.js';
import type { Remedy } from '../../../core/fleet/model.js';
import type { LabelSelector, Pod } from '../../../core/objects/kinds.js';
import { matchesSelector } from '../../../core/objects/selectors.js';
import { Planner } from '../../../core/plan/index.js';
import { PodsByLabel, SelectorsByLabel } from '../../../core/plan/label-index.js';
import {
  factsOf,
  HOST,
  keepingAway,
  keepingNear,
  listening,
  metadataOf,
  PaperCluster,
  spreading,
  unready,
  ZONE,
} from '../../support/paper-cluster.js';

const RUNS = { seed: 20270115, numRuns: 200 };
const NAMES = ['a', 'b', 'c'];
const REMEDIES: Remedy[] = ['add-replica', 'add-node', 'accept-downtime'];

const node = fc.record({
  zone: fc.constantFrom('z1', 'z2'),
  cpu: fc.constantFrom('1', '2', '4'),
  cordoned: fc.boolean(),
});
const app = fc.record({
  hosts: fc.array(fc.constantFrom(0, 0, 0, 1, 2, 3), { minLength: 1, maxLength: 4 }),
  kind: fc.constantFrom('Deployment', 'Deployment', 'StatefulSet'),
  cpu: fc.constantFrom('100m', '500m', '1'),
  rule: fc.nat(7),
  crashes: fc.constantFrom(false, false, false, false, true),
  pdb: fc.constantFrom(
    undefined,
    { minAvailable: 1 },
    { minAvailable: '60%' },
    { maxUnavailable: 1 },
    { maxUnavailable: 0 },
  ),
});
const clusters = fc
  .tuple(fc.array(node, { minLength: 1, maxLength: 3 }), fc.array(app, { minLength: 1, maxLength: 3 }))
  .map(([nodes, apps]) => {
    const cluster = new PaperCluster();
    const names = NAMES.slice(0, nodes.length);
    for (const [index, { zone, cpu, cordoned }] of nodes.entries()) {
      cluster.node(names[index] ?? '', { zone, allocatable: { cpu }, spec: { unschedulable: cordoned && index > 0 } });
    }
    for (const [index, { hosts, rule, crashes, ...options }] of apps.entries()) {
      const name = `app${index}`;
      const rules = [keepingAway(name), keepingNear('app0', ZONE), spreading(name, HOST), listening(80)];
      const status = crashes ? { 0: unready(MINUTE, 'CrashLoopBackOff') } : {};
      cluster.app(name, { ...options, on: hosts.map((host) => names[host]), spec: rules[rule] ?? {}, status });
    }
    return cluster;
  });
const someRemedies = fc.shuffledSubarray(REMEDIES);

function forAll(check: (cluster: PaperCluster, remedies: Remedy[]) => void): void {
  fc.assert(fc.property(clusters, someRemedies, check), RUNS);
}

describe('on any cluster, the planner', () => {
  it('changes nothing, and plans a node the same whatever it planned before', () => {
    forAll((cluster, remedies) => {
      const before = structuredClone(cluster.state);
      const planner = new Planner(cluster.state);
      for (const { metadata } of cluster.state.nodes.toReversed())
        planner.plan(metadata.name, factsOf({ remedies: REMEDIES }));
      expect(planner.plan('a', factsOf({ remedies }))).toEqual(new Planner(before).plan('a', factsOf({ remedies })));
      expect(cluster.state).toEqual(before);
    });
  });

  it('finds nothing in the way once the PDBs are gone', () => {
    forAll((cluster) => {
      cluster.state.pdbs = [];
      expect(cluster.plan().verdict).toBe('ready');
    });
  });

  it('uses only allowed remedies, and none where the drain works without', () => {
    forAll((cluster, remedies) => {
      const { addReplicas, addNode, acceptDowntime } = cluster.plan('a', { remedies }).remedies;
      const used = REMEDIES.filter((_, index) => [addReplicas.length, addNode, acceptDowntime.length][index]);
      expect(cluster.plan().verdict === 'ready' ? [] : remedies).toEqual(expect.arrayContaining(used));
    });
  });

  it('is never blocked by one more remedy at the end of the list', () => {
    forAll((cluster, remedies) => {
      const verdicts = [remedies.slice(0, -1), remedies].map((list) => cluster.plan('a', { remedies: list }).verdict);
      expect(verdicts).not.toEqual(['ready', 'blocked']);
    });
  });

  it('advises only remedies that clear the reason', () => {
    forAll((cluster) => {
      for (const { subject, remedy } of cluster.plan().reasons) {
        for (const option of /Allow (.*?) in policy/.exec(remedy)?.[1]?.split(' or ') ?? []) {
          const remedies = option.split(' together with ') as Remedy[];
          expect(cluster.plan('a', { remedies }).reasons.map((reason) => reason.subject)).not.toContain(subject);
        }
      }
    });
  });

  it('says "never" only of what stays blocked when every node is uncordoned and every pod is well', () => {
    forAll((cluster) => {
      if (!cluster.plan().reasons.some(({ permanent }) => permanent)) return;
      for (const { spec } of cluster.state.nodes) spec.unschedulable = false;
      for (const pod of cluster.state.pods.filter(({ spec }) => spec.nodeName)) {
        pod.status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
      }
      expect(cluster.plan().verdict).toBe('blocked');
    });
  });

  it('gets past every lasting budget with accept-downtime, and deletes only pods that have one', () => {
    forAll((cluster) => {
      const { reasons, remedies } = cluster.plan('a', { remedies: ['accept-downtime'] });
      const guarded = cluster.state.pdbs.map(({ metadata }) => metadata.name);
      expect(reasons.filter(({ permanent }) => permanent)).toEqual([]);
      expect(guarded).toEqual(expect.arrayContaining(remedies.acceptDowntime.map(({ name }) => name.split('-')[0])));
    });
  });
});

describe('the label indexes', () => {
  const key = fc.constantFrom('app', 'tier');
  const value = fc.constantFrom('x', 'y', '');
  const labels = fc.dictionary(key, value);
  const operator = fc.constantFrom('In', 'NotIn', 'Exists', 'DoesNotExist');
  const selector: fc.Arbitrary<LabelSelector> = fc.record(
    {
      matchLabels: labels,
      matchExpressions: fc.array(fc.record({ key, operator, values: fc.array(value) }), { maxLength: 2 }),
    },
    { requiredKeys: [] },
  );

  it('find exactly what a scan finds', () => {
    const property = fc.property(fc.array(labels), fc.array(selector), (labelSets, selectors) => {
      const pods = labelSets.map(
        (labels, index): Pod => ({ metadata: metadataOf(`${index}`, { labels }), spec: { containers: [] } }),
      );
      const byLabel = new PodsByLabel(pods);
      const bySelector = new SelectorsByLabel<number>();
      for (const [index, each] of selectors.entries()) {
        bySelector.add(each, index);
        const scanned = pods.flatMap(({ metadata }) => (matchesSelector(each, metadata.labels) ? [metadata.name] : []));
        expect(
          byLabel
            .select(each)
            .map(({ metadata }) => metadata.name)
            .sort(),
        ).toEqual(scanned.sort());
      }
      for (const each of labelSets) {
        const scanned = [...selectors.keys()].filter((index) => matchesSelector(selectors[index], each));
        expect(bySelector.matching(each).sort()).toEqual(scanned.sort());
      }
    });
    fc.assert(property, RUNS);
  });
});
