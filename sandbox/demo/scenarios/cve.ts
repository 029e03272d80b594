import { count } from '../../../core/text.js';
import { simulateNodePods } from '../../node-pods.js';
import type { Demo } from '../demo.js';
import { clusterResult, runResult } from '../results.js';
import type { Scenario } from '../scenario.js';
import { openShop, SHOP } from '../shop.js';
import { metalSite, type Site } from '../sites.js';

const [AFFECTED, PATCHED] = ['6.8.0-51-generic', '6.8.0-52-generic'];
const ADVISORY = ['--kernel-older-than', '6.8.0-52.53'];
/** The exit code of a report that finds a node due. */
const SOME_DUE = 3;

export const cve: Scenario = {
  introduction: 'A kernel advisory lands. Slipway finds the affected nodes, patches them in order, and proves it.',

  async play(demo) {
    const { screen } = demo;
    const mirror = { hasFix: false };
    const { dev, prod } = await buildFleet(demo, mirror);
    const reboots = () => [dev, prod].flatMap(({ cluster }) => cluster.machines.list().flatMap((it) => it.reboots));

    screen.heading('Who is affected');
    await demo.slipway(['report', ...ADVISORY], SOME_DUE);

    screen.heading('A patch that changes nothing');
    screen.say('A hook upgrades each node once it is drained. But the package mirror does not have the fix yet.');
    await demo.startWorker();
    const run = await demo.startRun('rollout', ...ADVISORY, '--reason', 'advisory');
    const first = await demo.follow(run);
    const wasted = reboots().length;

    screen.heading('The patch');
    screen.say('The first node came back well, but on its old kernel, so the run halted. Now the mirror catches up.');
    mirror.hasFix = true;
    await demo.slipway(['retry', run, '--yes', '--detach']);
    const ended = await demo.follow(run);

    screen.heading('The proof');
    await demo.slipway(['report', ...ADVISORY]);
    const machines = [dev, prod].flatMap(({ cluster }) => cluster.machines.list());
    const patched = machines.filter(({ spec }) => spec.kernel === PATCHED).length;
    return [
      {
        passed: first.state === 'halted' && wasted === 1,
        subject: 'still due',
        text: `the run halted after ${count(wasted, 'wasted reboot')}`,
      },
      runResult(ended),
      await clusterResult(dev.cluster, ['metal-1', 'metal-1', 'metal-2']),
      await clusterResult(prod.cluster, ['metal-1', 'metal-2']),
      {
        passed: patched === machines.length,
        subject: 'kernels',
        text: `${patched} of ${count(machines.length, 'node')} run ${PATCHED}, and the report went from exit 3 to 0`,
      },
    ];
  },
};

async function buildFleet(demo: Demo, mirror: { hasFix: boolean }): Promise<Record<'dev' | 'prod', Site>> {
  demo.screen.heading('The fleet');
  demo.screen.say(`Starting two clusters. Four of their five nodes run ${AFFECTED}, and one was built last night.`);
  const [dev, prod] = await Promise.all([
    metalSite(demo, { name: 'dev', nodes: 2, app: SHOP }, [AFFECTED, AFFECTED]),
    metalSite(demo, { name: 'prod', nodes: 3, app: SHOP }, [AFFECTED, AFFECTED, PATCHED]),
  ]);
  for (const { cluster } of [dev, prod]) {
    simulateNodePods(cluster, {
      run(_command, { behaviour }) {
        if (mirror.hasFix) behaviour.nextKernel = PATCHED;
        return { code: 0, output: `${Number(mirror.hasFix)} newly installed` };
      },
    });
  }
  await Promise.all([dev, prod].map((site) => openShop(demo, site)));
  demo.writeFleet({
    clusters: { dev: dev.settings, prod: prod.settings },
    hooks: { patch: { type: 'node', command: ['apt-get', '-y', 'dist-upgrade'], timeout: '1m', keepOutput: true } },
    policy: { hooks: { beforeReboot: ['patch'] }, health: { interval: '2s' } },
    stages: [
      { name: 'dev', clusters: ['dev'], soak: '3s' },
      { name: 'prod', clusters: ['prod'] },
    ],
  });
  return { dev, prod };
}
