import { count } from '../../../core/text.js';
import { clusterResult, runResult } from '../results.js';
import type { Scenario } from '../scenario.js';
import { openShop, SHOP } from '../shop.js';
import { awsSite } from '../sites.js';

const NODE = 'ip-10-0-1-1';
const REBOOT = 'RebootInstances';

export const crash: Scenario = {
  introduction: 'A worker dies at the worst moment: EC2 has accepted its reboot call, and the answer is on its way.',

  async play(demo) {
    const { screen } = demo;
    screen.heading('The cluster');
    screen.say('Starting a cluster of three EC2 instances behind a target group.');
    const site = await awsSite(demo, { name: 'prod', nodes: 3, app: SHOP });
    await openShop(demo, site);
    demo.writeFleet({ clusters: { prod: site.settings } });

    screen.heading('The maintenance');
    const worker = await demo.startWorker();
    const answer = site.aws.faults.hold(REBOOT, { afterActing: true });
    const replaceWorker = async () => {
      await answer.struck;
      await worker.stop(0);
      answer.lift();
      screen.say(
        'EC2 has accepted the reboot, and the demo has killed the worker with SIGKILL. Temporal will miss its ' +
          "heartbeat and give the step to a new worker, which finds the first one's intent recorded on the node.",
      );
      await demo.startWorker();
    };
    const running = demo.startRun('maintain', NODE).then((run) => demo.follow(run));
    const ended = await Promise.race([running, replaceWorker().then(() => running)]);

    const calls = site.aws.callsTo(REBOOT).length;
    const death = await Promise.race([worker.exited, 'nothing']);
    return [
      { passed: death === 'SIGKILL', subject: 'worker', text: `the first was ended by ${death}` },
      runResult(ended),
      { passed: calls === 1, subject: 'EC2', text: count(calls, `${REBOOT} call`) },
      await clusterResult(site.cluster, [NODE]),
    ];
  },
};
