// Holds what Slipway has said of each node against what the servers recorded.
import type { Breach } from './checker.js';
import type { Claim, Evidence } from './evidence.js';
import type { Timeline } from './timeline.js';

/** How long another node may still be finishing after it has been put back. */
const FINISHING = 10_000;

export function doneMeansWell({ claims, reboots, staticPod, database }: Evidence, timeline: Timeline): Breach[] {
  return claims
    .filter(({ outcome, reboot }) => outcome === 'done' && reboot === 'confirmed')
    .flatMap(({ node, from, at }) => {
      const rebootedAt = reboots[node]?.findLast((time) => time <= at) ?? from;
      const evicted = timeline.stays.filter(
        ({ pod, evictedAt = Infinity }) => pod.startsWith(database) && evictedAt <= at,
      );
      const unready = evicted.filter(({ pod, evictedAt = 0 }) => !timeline.becameReady(pod, evictedAt, at));
      const explained = evicted.filter(
        (stay) => stay.node !== node && (timeline.visitAt(stay.node, stay.evictedAt ?? 0)?.until ?? 0) > at - FINISHING,
      );
      const lacks = unready.some((stay) => stay.node === node) && unready.length > explained.length;
      return [
        ...(timeline.becameReady(`${staticPod}-${node}`, rebootedAt, at)
          ? []
          : ['done before its static pod was ready']),
        ...(lacks ? [`done while ${database} lacked a pod that had run on it`] : []),
      ].map((what) => ({ node, at, what }));
    });
}

export function trueReports(evidence: Evidence, timeline: Timeline): Breach[] {
  return evidence.claims.flatMap((claim) => {
    const { node, at, outcome, message } = claim;
    return untruthsIn(claim, evidence, timeline).map((fact) => ({
      node,
      at,
      what: `${fact}, but "${outcome}. ${message}"`,
    }));
  });
}

function untruthsIn(
  { node, outcome, message, reboot, from, at }: Claim,
  evidence: Evidence,
  timeline: Timeline,
): string[] {
  // A write that the log has lost could have been the one that made it true.
  if (timeline.gapBetween(from, at) !== undefined) return [];
  const reboots = evidence.reboots[node]?.filter((time) => time <= at) ?? [];
  const isRebooted = reboots.some((time) => time >= from);
  const left = timeline.leftOn(node, at);
  const isOut = left.length > 0 || ['absent', 'draining'].includes(timeline.balancerStateAt(node, at));
  const saysInService = (outcome === 'done' && reboot !== 'no') || message.includes('as it was found');
  const isCordoned = left.includes('cordoned') || evidence.before[node]?.cordoned;
  return [
    saysInService && isOut && `it is ${left.join(' and ') || 'out of its balancer'}`,
    outcome === 'done' && reboots.length === 0 && 'it was never rebooted',
    reboot === 'no' &&
      outcome !== 'done' &&
      isRebooted &&
      timeline.wasVisitedOnlyOnce(node, from, at) &&
      'it was rebooted',
    outcome === 'quarantined' && !isCordoned && 'it is not cordoned',
  ].filter((untruth) => typeof untruth === 'string');
}
