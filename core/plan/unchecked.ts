// What bears on this node's drain and lies outside the planner's sight.

import type { Pod } from '../objects/kinds.js';
import { isWindows } from '../objects/nodes.js';
import { controllerOf } from '../objects/pods.js';
import { listSome } from '../text.js';
import { isOfAJob } from './awaited.js';
import type { NodeFacts } from './model.js';
import { usesSlices } from './placement/devices.js';
import { selectsNode, untoleratedTaint } from './placement/node-rules.js';
import type { Rehearsal } from './rehearsal.js';

const KNOWN_CONTROLLERS = new Set(['ReplicaSet', 'ReplicationController', 'StatefulSet', 'Job']);

const BLIND_SPOTS: [string, (pod: Pod) => unknown][] = [
  ['other schedulers', ({ spec }) => (spec.schedulerName ?? 'default-scheduler') !== 'default-scheduler'],
  ['resource claims', ({ spec }) => spec.resourceClaims?.length],
  [
    'volume limits and storage capacity',
    ({ spec }) => spec.volumes?.some((v) => v.persistentVolumeClaim ?? v.ephemeral),
  ],
  ['how a custom controller replaces pods', (pod) => !KNOWN_CONTROLLERS.has(controllerOf(pod)?.kind ?? 'Job')],
];

export function uncheckedOf(rehearsal: Rehearsal, facts: NodeFacts): string[] {
  const { pods, scene } = rehearsal;
  const { cluster } = scene;
  const naming = (what: string, affected: Pod[]): string[] => {
    const subjects = [...new Set(affected.map((pod) => cluster.subjectOf(pod)))];
    return subjects.length > 0 ? [`${what} (${listSome(subjects, 3)})`] : [];
  };
  const homeless = [...rehearsal.homeless().keys()];
  const foreign = cluster.nodesByWindows.get(!isWindows(scene.node)) ?? [];
  const mayStray = ({ spec }: Pod): boolean =>
    !spec.os && foreign.some((node) => selectsNode(spec, node) && !untoleratedTaint(spec, node));
  return [
    ...(pods.length > 0 ? ['admission webhooks and quotas'] : []),
    ...(pods.length > 0 && !cluster.state.webhooks ? ['webhooks that the uncordon must pass'] : []),
    ...naming('whether an eviction fails a Job', cluster.state.jobs ? [] : pods.filter(isOfAJob)),
    ...naming(
      'devices from ResourceSlices',
      pods.filter((pod) => usesSlices(pod, scene.node, cluster)),
    ),
    ...(facts.balancers ? [] : ['load balancers']),
    ...(homeless.length > 0 ? ['nodes that an autoscaler may add'] : []),
    ...naming(
      'preemption',
      homeless.filter(({ spec }) => (spec.priority ?? 0) > 0 && spec.preemptionPolicy !== 'Never'),
    ),
    ...naming('whether images run on another operating system', pods.filter(mayStray)),
    ...BLIND_SPOTS.flatMap(([what, applies]) => naming(what, pods.filter(applies))),
  ];
}
