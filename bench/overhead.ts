// What Slipway itself costs per node: every delay is zero, the worker is warm, and the Temporal server is tuned.
import { SECOND } from '../core/duration.js';
import { report, seconds } from './support/report.js';
import { scoped } from './support/scope.js';
import { addNodes, addWorkloads, describeSteps, NODES, requireReboots, startSandbox } from './support/shop.js';
import { carryOut, fleetFolder, startWorker } from './support/slipway.js';

export function run(): Promise<void> {
  return scoped(async (defer) => {
    const cluster = await startSandbox(defer, { podStart: 0, podStop: 0, boot: 0, volumeDetach: 0 });
    await addNodes(cluster);
    await addWorkloads(cluster);
    // One at a time, so that no node's cost hides behind another's.
    const around = await startWorker(defer, await fleetFolder(defer, cluster, { atOnce: 1 }));
    await carryOut(['rollout'], around);
    const status = await carryOut(['rollout'], around);
    requireReboots(cluster, 2);

    const perNode = (Date.parse(status.finishedAt ?? '') - Date.parse(status.startedAt)) / NODES.length;
    report('Every delay zero', [
      { what: 'per node', value: seconds(perNode), target: { text: 'at most 2 s', isMet: perNode <= 2 * SECOND } },
      { what: 'ms per step', value: describeSteps(status) },
    ]);
  });
}
