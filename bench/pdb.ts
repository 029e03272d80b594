// A rollout that PodDisruptionBudgets hold up, against kubectl, with an untuned Temporal server.

import type { Millis } from '../core/duration.js';
import { type Breakdown, describeMean, timedRollout } from './support/breakdown.js';
import { median } from './support/measure.js';
import { drainAll, kubectlFor } from './support/peer.js';
import { report, spread } from './support/report.js';
import { scoped } from './support/scope.js';
import { AT_ONCE, limitOf, onFreshScene, PDB_TIMINGS, startSandbox } from './support/shop.js';
import { fleetFolder, startWorker } from './support/slipway.js';

/** The scheduler's choices differ from round to round, and kubectl's time with them. */
const ROUNDS = 5;

export function run(): Promise<void> {
  return scoped(async (defer) => {
    const cluster = await startSandbox(defer, PDB_TIMINGS);
    const kubectl = await kubectlFor(defer, cluster);
    const around = await startWorker(defer, await fleetFolder(defer, cluster, { atOnce: AT_ONCE }), { tuned: false });
    const peer: Millis[] = [];
    const ours: Millis[] = [];
    const breakdowns: Breakdown[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      peer.push((await onFreshScene(cluster, () => drainAll(cluster, kubectl))).time);
      const { time, result } = await onFreshScene(cluster, () => timedRollout(around));
      ours.push(time);
      breakdowns.push(result);
    }

    const ratio = median(peer) / median(ours);
    report(`PDB-bound scene, median of ${ROUNDS}`, [
      { what: 'limit', value: limitOf(PDB_TIMINGS).working },
      { what: kubectl.label, value: spread(peer) },
      { what: 'slipway rollout', value: spread(ours) },
      { what: 'times faster', value: ratio.toFixed(2), target: { text: 'at least 3', isMet: ratio >= 3 } },
      { what: 'mean ms, start to exit', value: describeMean(breakdowns) },
    ]);
  });
}
