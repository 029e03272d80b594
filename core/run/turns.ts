// Whose turn it is on a cluster, and who may leave its balancers meanwhile.
import type { Policy } from '../fleet/model.js';
import type { ClusterProgress } from './progress.js';

/** The node that may start now, if any. Those that have gone ahead come first. */
export function nextNode(progress: ClusterProgress): string | undefined {
  const line = lineOf(progress);
  return line && line.atWork < line.limit ? (line.ahead[0]?.node ?? line.next) : undefined;
}

/** The node that may go ahead now, if any, and how many rounds of nodes come before its own. */
export function nextAhead(progress: ClusterProgress): { node: string; rounds: number } | undefined {
  const { policy, isAheadOff, inFlight } = progress;
  const line = lineOf(progress);
  if (!line?.next || line.goesAlone || line.atWork < line.limit || isAheadOff) return undefined;
  const most = aheadUnder(policy);
  return line.ahead.length < most ? { node: line.next, rounds: Math.floor(inFlight.length / line.limit) } : undefined;
}

/** Whether a node that starts now may go ahead, should others hold its place: another run's nodes, or cordoned ones. */
export function mayGoAhead(progress: ClusterProgress): boolean {
  return lineOf(progress)?.goesAlone === false && !progress.isAheadOff && aheadUnder(progress.policy) > 0;
}

/** A held node never frees its place, and a successor has to serve before the node that it replaces may leave. */
export function aheadUnder({ action, loadBalancers }: Policy, wanted: number = loadBalancers.drainAhead ?? 0): number {
  return action === 'reboot' ? wanted : 0;
}

/** Nothing while no node may start. */
function lineOf(progress: ClusterProgress) {
  const { control, inFlight, counts } = progress;
  const [wave] = progress.waves;
  const ahead = inFlight.filter(({ isAhead }) => isAhead);
  const isRejoining = ahead.some(({ isHeldBack, skip }) => isHeldBack || skip);
  if (control.stop || control.paused || progress.needsResume || !wave || isRejoining) return undefined;
  // A canary that was skipped has proven nothing, so the next node takes its role.
  const isProven = (counts.done ?? 0) + (counts.held ?? 0) >= progress.canary;
  const goesAlone = wave.oneAtATime || !isProven;
  const limit = goesAlone ? 1 : progress.budget;
  return { next: wave.nodes[0], ahead, atWork: inFlight.length - ahead.length, limit, goesAlone };
}
