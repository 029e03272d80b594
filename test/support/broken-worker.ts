// A worker process whose steps each break a promise on one node, so that a test can see the fault run's checker object.
import { NativeConnection } from '@temporalio/worker';
import { ClusterLink } from '../../activities/cluster-link.js';
import { type ClusterActivities, createClusterActivities, createFleetActivities } from '../../activities/index.js';
import { plainStep } from '../../activities/step.js';
import { clusterQueue, fleetQueue } from '../../core/run/names.js';
import type { NodeJob } from '../../core/run/node.js';
import { clusterNamed } from '../../core/run/stages.js';
import { editOwned, readNode } from '../../kubernetes/marks.js';
import { nodePath } from '../../kubernetes/paths.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import { WORKER_TUNING } from '../../worker/workers.js';
import { sharingOneThread } from '../../worker/workflow-thread.js';

const fleet = readFleetFile('slipway.yaml');
const link = new ClusterLink(() => fleet, clusterNamed(fleet, 'prod'));
const quiet = { info() {}, warn() {} };
const sound = createClusterActivities(link, quiet);

async function rebootAtOnce(job: NodeJob): Promise<void> {
  const node = await readNode(link.api, job);
  await (await link.providerFor(node))?.machines.reboot(node, link.call(plainStep()));
}

const broken: Partial<ClusterActivities> = {
  async survey(...args) {
    const survey = await sound.survey(...args);
    // This worker polls only the queue of the cluster's name.
    return { ...survey, identity: undefined, budget: 10, policy: { ...survey.policy, maxUnavailable: 10 } };
  },
  'wait-for-drain': async (job) => (job.node === 'node-1' ? 'verified' : sound['wait-for-drain'](job)),
  evict: async (job) => (job.node === 'node-3' ? { evicted: [], deleted: [] } : sound.evict(job)),
  async reboot(job) {
    if (job.node !== 'node-3') await sound.reboot(job);
    if (job.node === 'node-2' || job.node === 'node-3') await rebootAtOnce(job);
  },
  async verify(job) {
    if (job.node === 'node-5') await editOwned(link, job, ({ mark }) => mark.well?.node.residents.splice(0));
    return job.node === 'node-3' ? (await sound.check(job)).boot : sound.verify(job);
  },
  async restore(job, kind) {
    if (job.node === 'node-4') await link.api.patch(nodePath(job.node), { spec: { taints: null } });
    return job.node === 'node-6' ? { gone: false, warnings: [] } : sound.restore(job, kind);
  },
};

/** Sends too many nodes ahead, and forgets one of them out there. */
const brokenAhead: Partial<ClusterActivities> = {
  async survey(...args) {
    const { policy, ...survey } = await sound.survey(...args);
    return {
      ...survey,
      identity: undefined,
      policy: { ...policy, loadBalancers: { ...policy.loadBalancers, drainAhead: 2 } },
    };
  },
  restore: async (job, kind) => (job.node === 'node-2' ? { gone: false, warnings: [] } : sound.restore(job, kind)),
};

const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const createWorker = sharingOneThread();
const create = (taskQueue: string, activities: object) =>
  createWorker({ connection, taskQueue, activities, ...WORKER_TUNING });
const workers = await Promise.all([
  create(
    fleetQueue(fleet.name),
    createFleetActivities(() => fleet, quiet),
  ),
  create(clusterQueue(fleet.name, link.name), {
    ...sound,
    ...(link.settings.policy.loadBalancers.drainAhead > 0 ? brokenAhead : broken),
  }),
]);
console.log('Worker started');
await Promise.all(workers.map((worker) => worker.run()));
