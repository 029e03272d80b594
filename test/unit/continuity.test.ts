import { expect, it } from 'vitest';
import { lastOfTheirKind } from '../../core/continuity.js';
import { emptyLedger } from '../../core/ledger.js';
import { newMark } from '../../core/mark.js';
import { Census } from '../../core/well/census.js';
import { maintenanceOf } from '../../core/well/excuses.js';

const START = '2027-01-01T00:00:00Z';
const web = { kind: 'StatefulSet', namespace: 'shop', name: 'web' };
const metadataOf = (name: string) => ({ name, namespace: 'shop', uid: name, creationTimestamp: START });

function nodeIn(phase: string, name: string, since: string) {
  const owner = { id: name, workflowId: name, run: 'run' };
  const mark = { ...newMark(owner, since), phase, workloads: [{ ...web, ready: 2, podsHere: 1 }] };
  return {
    metadata: {
      ...metadataOf(name),
      namespace: undefined,
      annotations: { 'slipway/maintenance': JSON.stringify(mark) },
    },
    spec: { unschedulable: phase !== 'restoring' },
    status: { conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

function podOf(name: string, nodeName: string | undefined, condition: object) {
  const ownerReferences = [{ ...web, apiVersion: 'apps/v1', uid: 'web', controller: true }];
  return {
    metadata: { ...metadataOf(name), ownerReferences },
    spec: { nodeName },
    status: { conditions: [condition] },
  };
}

it.each([
  ['is still rebooting', 'working', ['web-1']],
  ['is uncordoned, and the scheduler has not yet looked again', 'restoring', ['web-1']],
  ['stays out', 'quarantined', []],
])("judges a workload's last pod while the only other node for it %s", (_, phase, expected) => {
  const [a, b] = [nodeIn(phase, 'a', START), nodeIn('working', 'b', '2027-01-01T00:00:05Z')];
  const last = podOf('web-1', 'b', { type: 'Ready', status: 'True' });
  const census = new Census({
    ...{ nodes: [a, b], pods: [podOf('web-0', undefined, { type: 'PodScheduled', status: 'False' }), last] },
    ...{ statefulSets: [{ metadata: metadataOf('web'), spec: { replicas: 2 } }], deployments: [], daemonSets: [] },
    ...{ autoscalers: [], pdbs: [], ledger: emptyLedger(), now: Date.parse(START) + 60_000 },
  });
  const no = () => false;
  const kept = lastOfTheirKind({ own: maintenanceOf(b, true), tier: [last], census, isPinned: no, holdsUp: no });
  expect(kept.map(({ pod }) => pod.metadata.name)).toEqual(expected);
});
