import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '../../../core/objects/kinds.js';
import { isDeleting, isReady } from '../../../core/objects/nodes.js';
import { count } from '../../../core/text.js';
import type { SandboxCluster } from '../../cluster.js';
import { createDeployment, createPdb } from '../../workloads.js';
import { clusterResult, runResult, writesTo } from '../results.js';
import type { Result, Scenario } from '../scenario.js';
import { aksSite } from '../sites.js';

const DNS = 'kube-system/coredns';
const BLOCKED = 3;
const SAMPLE_INTERVAL = 100;

export const deadlock: Scenario = {
  introduction: 'A cluster has one node, and its DNS must keep one pod ready. A plain drain would wait for ever.',

  async play(demo) {
    const { screen } = demo;
    screen.heading('The cluster');
    screen.say('Starting an AKS cluster of one node, with two DNS pods and a network daemon that holds a host port.');
    const { cluster, balancer, settings } = await aksSite(demo, { name: 'dev', nodes: 1, app: DNS });
    await installAddOns(cluster);
    await demo.sendTraffic(cluster, balancer);
    const nodes = cluster.machines.list().map(({ name }) => name);

    screen.heading('Slipway looks before it touches');
    demo.writeFleet({ clusters: { dev: settings } });
    await demo.slipway(['plan', ...nodes], BLOCKED);
    const writes = (await writesTo(cluster)).length;

    screen.heading('The way out');
    screen.say('The fleet file now says policy.drain.remedies: [add-node], so Slipway may borrow a second node.');
    demo.writeFleet({ clusters: { dev: settings }, policy: { drain: { remedies: ['add-node'] } } });
    await demo.startWorker();
    const running = demo.startRun('maintain', ...nodes).then((run) => demo.follow(run));
    const [ended, dns] = await Promise.all([running, watchDns(cluster, running)]);

    const left = cluster.machines.list().length;
    return [
      { passed: writes === 0, subject: 'plan', text: `blocked with exit ${BLOCKED}, after ${count(writes, 'write')}` },
      runResult(ended),
      await clusterResult(cluster, nodes),
      { passed: left === 1, subject: 'pool', text: `${count(left, 'machine')} at the end` },
      dns,
    ];
  },
};

async function installAddOns(cluster: SandboxCluster): Promise<void> {
  const containers = [{ name: 'main', image: 'sandbox/network:1', ports: [{ containerPort: 9876, hostPort: 9876 }] }];
  // One of its two replicas is always Pending.
  await createDeployment(cluster, 'kube-system/network', { replicas: 2, spec: { containers }, wait: false });
  await createDeployment(cluster, DNS, { replicas: 2 });
  await createPdb(cluster, DNS, { minAvailable: 1 });
}

async function watchDns({ api }: SandboxCluster, until: Promise<unknown>): Promise<Result> {
  const samples: number[] = [];
  const ended = until.then(() => true);
  do {
    const pods = await api.list<Pod>('/api/v1/namespaces/kube-system/pods', { labelSelector: 'app=coredns' });
    samples.push(pods.filter((pod) => isReady(pod) && !isDeleting(pod)).length);
  } while (!(await Promise.race([ended, sleep(SAMPLE_INTERVAL, false)])));
  const fewest = Math.min(...samples);
  const text = `never fewer than ${count(fewest, 'ready pod')}, in ${count(samples.length, 'sample')}`;
  return { passed: fewest > 0, subject: 'DNS', text };
}
