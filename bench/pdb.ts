// A rollout that PodDisruptionBudgets hold up, against kubectl, with an untuned Temporal server.
import { timed } from './support/measure.js';
import { drainAll, kubectlFor } from './support/peer.js';
import { report, seconds } from './support/report.js';
import { scoped } from './support/scope.js';
import {
  AT_ONCE,
  addNodes,
  addWorkloads,
  describeSteps,
  limitOf,
  requireReboots,
  startSandbox,
} from './support/shop.js';
import { carryOut, fleetFolder, startWorker } from './support/slipway.js';

const TIMINGS = { podStart: 500, podStop: 300, boot: 2000 };

export function run(): Promise<void> {
  return scoped(async (defer) => {
    const cluster = await startSandbox(defer, TIMINGS);
    async function onFreshScene<T>(contender: () => Promise<T>) {
      await cluster.reset();
      await addNodes(cluster);
      await addWorkloads(cluster);
      const outcome = await timed(contender);
      requireReboots(cluster, 1);
      return outcome;
    }

    const kubectl = await kubectlFor(defer, cluster);
    const peer = await onFreshScene(() => drainAll(cluster, kubectl));
    const around = await startWorker(defer, await fleetFolder(defer, cluster, { atOnce: AT_ONCE }), { tuned: false });
    const ours = await onFreshScene(() => carryOut(['rollout'], around));

    const ratio = peer.time / ours.time;
    report('PDB-bound scene', [
      { what: 'limit', value: limitOf(TIMINGS).working },
      { what: kubectl.label, value: seconds(peer.time) },
      { what: 'slipway rollout', value: seconds(ours.time) },
      { what: 'times faster', value: ratio.toFixed(2), target: { text: 'at least 2.5', isMet: ratio >= 2.5 } },
      { what: 'ms per step', value: describeSteps(ours.result) },
    ]);
  });
}
