// A rollout that a load balancer's drain holds up, at a tenth of real time. Both contenders mostly wait, so they run at
// once, each on a cluster of its own.
import { MINUTE } from '../core/duration.js';
import { startAws } from '../sandbox/aws/index.js';
import { startTraffic } from '../sandbox/traffic.js';
import { setting, timed } from './support/measure.js';
import { type BalancerSteps, drainAll, kubectlFor, until } from './support/peer.js';
import { report, seconds } from './support/report.js';
import { type Defer, scoped } from './support/scope.js';
import { AT_ONCE, addWorkloads, describeSteps, limitOf, NODES, requireReboots, startSandbox } from './support/shop.js';
import { carryOut, fleetFolder, startWorker } from './support/slipway.js';

const SPEED_UP = setting('BENCH_SPEED_UP', 10);
const TIMINGS = { podStart: 500, podStop: 300, boot: (2 * MINUTE) / SPEED_UP };
const DRAIN = (5 * MINUTE) / SPEED_UP;

type Scene = Awaited<ReturnType<typeof startScene>>;

export function run(): Promise<void> {
  return scoped(async (defer) => {
    const [theirScene, ourScene] = await Promise.all([startScene(defer), startScene(defer)]);
    const kubectl = await kubectlFor(defer, theirScene.cluster);
    const setup = { atOnce: AT_ONCE, provider: { type: 'aws' }, env: ourScene.aws.env };
    const around = await startWorker(defer, await fleetFolder(defer, ourScene.cluster, setup));

    const [peer, ours] = await Promise.all([
      underTraffic(theirScene, () => drainAll(theirScene.cluster, kubectl, balancerSteps(theirScene))),
      underTraffic(ourScene, () => carryOut(['rollout'], around)),
    ]);

    const limit = limitOf(TIMINGS, DRAIN);
    const describe = ({ time, traffic }: typeof peer | typeof ours) =>
      `${seconds(time)}, ${(time / limit.time).toFixed(3)} times the limit; ${traffic.failed} of ${traffic.sent} requests failed`;
    report('Balancer-bound scene', [
      { what: 'limit', value: limit.working },
      { what: kubectl.label, value: describe(peer) },
      {
        what: 'slipway rollout',
        value: describe(ours),
        target: { text: 'at most 1.1 times', isMet: ours.time <= 1.1 * limit.time },
      },
      { what: 'ms per step', value: describeSteps(ours.result) },
    ]);
  });
}

async function startScene(defer: Defer) {
  const cluster = await startSandbox(defer, TIMINGS);
  const aws = await startAws({ timing: { drainTime: DRAIN } });
  defer(() => aws.close());
  const { instances, group } = await aws.scene(cluster.machines, { nodes: NODES, service: 'shop/web' });
  await addWorkloads(cluster);
  await until(() => NODES.every((node) => group.stateOf(node) === 'healthy'));
  return { cluster, aws, instances, group };
}

async function underTraffic<T>({ cluster, group }: Scene, contender: () => Promise<T>) {
  const traffic = startTraffic(group.url);
  const outcome = await timed(contender).finally(traffic.stop);
  requireReboots(cluster, 1);
  return { ...outcome, traffic: traffic.counts };
}

function balancerSteps({ group, instances }: Scene): BalancerSteps {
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
