// What an operator should know about a drain that does not stop it.

import type { Pod } from '../objects/kinds.js';
import { isSlipway, nameOf } from '../objects/pods.js';
import type { Reason } from '../reason.js';
import { whyNowhere } from './diagnosis.js';
import type { Drain } from './drain.js';
import { CORDON_TAINT, tolerates } from './placement/node-rules.js';
import { about, perWorkload, podNames } from './reason.js';
import type { Rehearsal } from './rehearsal.js';
import { budgetKey } from './snags.js';

export function warningsOf(rehearsal: Rehearsal, drain: Drain): Reason[] {
  const homeless = rehearsal.homeless();
  return [
    ...downUntilReturn(rehearsal, homeless),
    ...(homeless.size > 0 && rehearsal.hadToWait ? tightRoom(rehearsal, drain) : []),
    ...ignoringTheCordon(rehearsal, homeless),
    ...perWorkload(rehearsal.staying.filter(isSlipway), drain.scene.cluster, (pods) => ({
      code: 'slipway-stays',
      cause: `no other node can run Slipway's own ${podNames(pods)}, which will stay on this one.`,
      remedy: 'The run goes on when the node is back.',
    })),
    ...perWorkload(
      rehearsal.staying.filter((pod) => !isSlipway(pod)),
      drain.scene.cluster,
      (pods) => ({
        code: 'pod-stays',
        cause: `the undo needs ${podNames(pods)}, which no other node can run and which will stay on this one.`,
        remedy: 'The run goes on when the node is back.',
      }),
    ),
    ...[...rehearsal.awaited].map((pdb) =>
      about(nameOf(pdb), {
        code: 'pdb-awaited',
        cause: 'this PDB is shut, and policy.drain.waitForPdbs says that it opens after the cordon.',
        remedy: 'If it does not within drain.timeout, the drain is undone.',
      }),
    ),
  ];
}

function downUntilReturn({ after, scene }: Rehearsal, homeless: Map<Pod, Pod>): Reason[] {
  const down = [...homeless].flatMap(([pod, next]) => (after.admitsBack(next) ? [] : [pod]));
  return perWorkload(down, scene.cluster, (pods) => {
    const newcomers = after.waiting.filter(({ origin }) => origin && pods.includes(origin));
    const refused = newcomers.find((newcomer) => !after.isHeldBack(newcomer));
    const why = refused ? whyNowhere(refused.pod, after) : 'the StatefulSet waits for an earlier pod to be ready';
    return {
      code: 'down-until-return',
      cause: `${podNames(pods)} will be down until this node returns, as ${why}.`,
      remedy: 'If that matters, provide another node that can run it.',
    };
  });
}

/** The budgets that open in the likeliest order, but not if other pods get to the room first. */
function tightRoom(rehearsal: Rehearsal, drain: Drain): Reason[] {
  const { cluster } = drain.scene;
  const keyOf = (pod: Pod): string => budgetKey(cluster.budgetsOf(pod));
  const atRisk = new Set(drain.shutInOtherOrders(rehearsal, 'now').flatMap((shut) => [...shut]));
  for (const pod of rehearsal.stuck) atRisk.delete(keyOf(pod));
  const pods = rehearsal.pods.filter((pod) => atRisk.has(keyOf(pod)));
  return perWorkload(pods, cluster, () => ({
    code: 'tight-room',
    cause: 'its replacements compete with other pods for the last room. If they lose, its PDB stalls the drain.',
    remedy: 'A stalled drain is undone after drain.timeout. To be sure, make room on another node first.',
  }));
}

function ignoringTheCordon({ rounds, scene }: Rehearsal, homeless: Map<Pod, Pod>): Reason[] {
  const pods = rounds.flat().filter((pod) => tolerates(pod.spec, CORDON_TAINT) && !homeless.has(pod));
  const replaced = pods.filter((pod) => pod.metadata.ownerReferences?.length);
  return perWorkload(replaced, scene.cluster, () => ({
    code: 'tolerates-cordon',
    cause: 'it tolerates the cordon, so its replacements may land on this node again and prolong the drain.',
    remedy: `Have its owner narrow the toleration that covers ${CORDON_TAINT.key}.`,
  }));
}
