// How long a node should take. Each part is a typical figure, capped by the time-out that would end it.
import { MINUTE, type Millis, SECOND } from '../duration.js';
import { isWindows } from '../objects/nodes.js';
import { timedWait } from '../services.js';
import type { NodeFacts, Remedies } from './model.js';
import { graceOf } from './pod-checks.js';
import type { Rehearsal } from './rehearsal.js';

const POD_START = 30 * SECOND;
const NODE_JOIN = 4 * MINUTE;
const LINUX_BOOT = 3 * MINUTE;
const WINDOWS_BOOT = 6 * MINUTE;
const RESTORE = MINUTE;

export function estimateOf(rehearsal: Rehearsal, remedies: Remedies, facts: NodeFacts): Millis {
  const { action, drain, reboot, restore } = facts.policy;
  const eviction = Math.min(evictionTime(rehearsal) + keepingTime(rehearsal), drain.timeout);
  const boot = Math.min(isWindows(rehearsal.scene.node) ? WINDOWS_BOOT : LINUX_BOOT, reboot.timeout);
  const timed = timedWait(facts.policy, facts.unseen);
  const draining = remedies.skipBalancerWait ? [] : (facts.balancers ?? []).map(({ drainTime }) => drainTime);
  const leaving = (facts.stranded?.length ? POD_START + timed : 0) + Math.max(timed, ...draining) + eviction;
  return (
    leaving +
    (remedies.addReplicas.length > 0 ? Math.min(POD_START, drain.timeout) : 0) +
    // The temporary node has to join, and later to leave in the same way.
    (remedies.addNode ? Math.min(NODE_JOIN, reboot.timeout) + leaving : 0) +
    (action === 'reboot' ? boot + Math.min(RESTORE, restore.timeout) + timed : 0)
  );
}

/** A workload that would leave whole, in one round, keeps a pod until another has started elsewhere. */
function keepingTime({ rounds, after, scene: { cluster } }: Rehearsal): Millis {
  const kept = rounds.flatMap((round) =>
    round.filter((pod) => {
      const siblings = cluster.siblingsOf(pod);
      const leavesWhole = siblings.length > 1 && siblings.every((other) => round.includes(other));
      return leavesWhole && after.moves.some(({ origin }) => origin === pod);
    }),
  );
  return kept.length > 0 ? Math.max(POD_START, ...kept.map(graceOf)) : 0;
}

/** A round ends when its slowest pod has stopped; the next one also needs the replacements to have started. */
function evictionTime({ rounds, stuck, hadToWait }: Rehearsal): Millis {
  const all = stuck.length > 0 ? [...rounds, stuck] : rounds;
  const stopping = all.reduce((sum, pods) => sum + Math.max(...pods.map(graceOf)), 0);
  return stopping + (hadToWait ? (all.length - 1) * POD_START : 0);
}
