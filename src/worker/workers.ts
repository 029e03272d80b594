import { fileURLToPath } from 'node:url';
import type { Client } from '@temporalio/client';
import {
  DefaultLogger,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  type WorkerOptions as TemporalWorkerOptions,
  Worker,
} from '@temporalio/worker';
import { ClusterLink, type LinkOptions } from '../activities/cluster-link.js';
import { createClusterActivities, createFleetActivities } from '../activities/index.js';
import type { Log } from '../activities/log.js';
import { messageOf } from '../core/errors.js';
import type { Fleet } from '../core/fleet/model.js';
import { clusterQueue, fleetQueue } from '../core/run/names.js';
import { clusterNamed } from '../core/run/stages.js';
import type { TemporalSettings } from './connection.js';
import { ensureSearchAttributes } from './search-attributes.js';
import { readTerminationQueues } from './terminations.js';

export interface WorkerOptions extends Omit<LinkOptions, 'once'> {
  temporal: TemporalSettings;
  client: Client;
  /** Asked again before each node, for windows, freezes, hooks and gates. */
  fleet: () => Fleet;
  /** With none, every cluster. */
  clusters?: string[];
  log: Log;
  /** A worker that stays also reads termination queues. One that serves a single run would leave them half handled. */
  standing?: boolean;
}

export interface Workers {
  /** Settles when they have stopped, and rejects if one has failed. */
  finished: Promise<void>;
  /** Hands unfinished activities back to Temporal. A reboot call that is under way is completed first. */
  stop(): Promise<void>;
}

/** The same path from `src` and from `dist`. */
export const WORKFLOW_BUNDLE: string = fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url));

export const WORKER_TUNING: Partial<TemporalWorkerOptions> = {
  // A dead worker's workflows move on after this long.
  stickyQueueScheduleToStartTimeout: '2s',
  maxHeartbeatThrottleInterval: '1s',
  // Activities mostly wait, and a full worker would keep an undo from starting.
  maxConcurrentActivityTaskExecutions: 2000,
  maxCachedWorkflows: 1000,
};

let runtimeLog: Log | undefined;

/** One Temporal worker for the fleet's queue, and one for each cluster's. */
export async function startWorkers(options: WorkerOptions): Promise<Workers> {
  const { temporal, client, fleet, log } = options;
  const { name, clusters } = fleet();
  const links = (options.clusters ?? Object.keys(clusters)).map(
    (cluster) => new ClusterLink(fleet, clusterNamed(fleet(), cluster), options),
  );
  await Promise.all(links.map((link) => link.loadProvider()));
  await ensureSearchAttributes(client);
  installRuntime(log);

  const connection = await NativeConnection.connect(temporal.connection);
  const create = (taskQueue: string, activities: object) =>
    Worker.create({
      connection,
      namespace: temporal.namespace,
      taskQueue,
      activities,
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
      ...WORKER_TUNING,
    });
  const workers = await Promise.all([
    create(fleetQueue(name), createFleetActivities(fleet, log)),
    ...links.map((link) => create(clusterQueue(name, link.name), createClusterActivities(link, log))),
  ]);

  const stopping = new AbortController();
  const shutDown = () => {
    stopping.abort();
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  const runs = workers.map((worker) => worker.run().finally(shutDown));
  if (options.standing) runs.push(readTerminationQueues({ links, client, log, signal: stopping.signal }));
  const finished = Promise.allSettled(runs).then(async () => {
    for (const link of links) link.close();
    await connection.close().catch((error) => log.warn({}, messageOf(error)));
    await Promise.all(runs);
  });
  // Whoever does not wait for it learns of a failure from `stop`.
  finished.catch(() => {});
  return {
    finished,
    stop: () => {
      shutDown();
      return finished;
    },
  };
}

/** The SDK allows one runtime per process. Signals are left to the command, which may have a node to restore first. */
function installRuntime(log: Log): void {
  const isInstalled = runtimeLog !== undefined;
  runtimeLog = log;
  if (isInstalled) return;
  Runtime.install({
    shutdownSignals: [],
    logger: new DefaultLogger('WARN', ({ message, meta }) => {
      const { error, workflowId, activityType } = meta ?? {};
      runtimeLog?.warn({ source: 'temporal', workflowId, activityType, error: error && messageOf(error) }, message);
    }),
    telemetryOptions: { logging: { filter: makeTelemetryFilterString({ core: 'ERROR' }), forward: {} } },
  });
}
