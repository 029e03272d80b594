// The one pod to evict from a node that is short, or the reason why there is none.
import type { Node } from '../objects/kinds.js';
import { nameOf } from '../objects/pods.js';
import { listSome } from '../text.js';
import type { Candidate, Candidates, ObstacleCode } from './candidates.js';
import type { Reading } from './summary.js';
import { type Shortage, totalOf } from './threshold.js';

/** `why` is one or two whole sentences: the cause and the next move. */
export type Relief = { victim: Candidate } | { victim?: undefined; code: string; why: string };

const NEXT_MOVES: Record<ObstacleCode, string> = {
  pdb: 'Add a replica or loosen the PDB',
  refused: 'Mend what refuses the eviction',
  tolerates: "Narrow the pod's tolerations",
  'no-room': 'Add a node',
};

export function findRelief(candidates: Candidates, node: Node, reading: Reading, shortage: Shortage): Relief {
  const unmeasured = candidates.unmeasuredOn(node, reading).map(nameOf);
  if (unmeasured.length > 0) {
    return { code: 'no-figures', why: `Its kubelet has no fresh figures for ${listSome(unmeasured, 3)}. Check it.` };
  }
  const { signal, threshold, available } = shortage;
  const ranked = candidates.on(node, reading, signal);
  const movable = ranked.filter(({ obstacle }) => !obstacle);
  const uses = movable.map(({ use }) => use);
  // Evicting bystanders is no use if the node would still be short without all of them.
  if (movable[0] && totalOf(uses, signal) >= threshold - available) return { victim: movable[0] };

  const held = ranked.flatMap(({ pod, obstacle }) => (obstacle ? `${nameOf(pod)} ${obstacle.why}` : []));
  const code = ranked.find(({ obstacle }) => obstacle)?.obstacle?.code;
  if (code) return { code, why: `${listSome(held, 3)}. ${NEXT_MOVES[code]}, or free memory by hand.` };
  return {
    code: 'nothing-to-move',
    why: 'The pods that the guard may take use too little to help. Look at its other pods and its own processes.',
  };
}
