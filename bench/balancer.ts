// A rollout that a load balancer's drain holds up, at a tenth of real time. Both contenders mostly wait, so they run at
// once, each on a cluster of its own.

import { MINUTE } from '../core/duration.js';
import { type BalancedScene, startBalanced, underTraffic } from './support/balanced.js';
import { describeMean, timedRollout } from './support/breakdown.js';
import { setting } from './support/measure.js';
import { type BalancerSteps, drainAll, kubectlFor, until } from './support/peer.js';
import { report } from './support/report.js';
import { scoped } from './support/scope.js';
import { AT_ONCE, limitOf, NODES } from './support/shop.js';
import { fleetFolder, startWorker } from './support/slipway.js';

const SPEED_UP = setting('BENCH_SPEED_UP', 10);
const TIMINGS = { podStart: 500, podStop: 300, boot: (2 * MINUTE) / SPEED_UP };
const DRAIN = (5 * MINUTE) / SPEED_UP;

export function run(): Promise<void> {
  return scoped(async (defer) => {
    const limit = limitOf(TIMINGS, DRAIN);
    const startScene = () => startBalanced(defer, NODES, TIMINGS, DRAIN);
    const [theirScene, ourScene] = await Promise.all([startScene(), startScene()]);
    const kubectl = await kubectlFor(defer, theirScene.cluster);
    const setup = { atOnce: AT_ONCE, provider: { type: 'aws' }, env: ourScene.aws.env };
    const around = await startWorker(defer, await fleetFolder(defer, ourScene.cluster, setup));

    const [peer, ours] = await Promise.all([
      underTraffic(theirScene, limit.time, () => drainAll(theirScene.cluster, kubectl, balancerSteps(theirScene))),
      underTraffic(ourScene, limit.time, () => timedRollout(around)),
    ]);

    report('Balancer-bound scene', [
      { what: 'limit', value: limit.working },
      { what: kubectl.label, value: peer.text },
      {
        what: 'slipway rollout',
        value: ours.text,
        target: { text: 'at most 1.1 times', isMet: ours.time <= 1.1 * limit.time },
      },
      { what: 'ms, start to exit', value: describeMean([ours.result]) },
    ]);
  });
}

function balancerSteps({ group, instances }: BalancedScene): BalancerSteps {
  return {
    leave(node) {
      group.deregister(node);
      return until(() => group.stateOf(node) === 'absent');
    },
    rejoin(node) {
      for (const instance of instances) if (instance.name === node) group.register(instance);
      return until(() => group.stateOf(node) === 'healthy');
    },
  };
}
