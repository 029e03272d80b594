// A command's dealings with Temporal: an outside server, or the embedded one with a worker of our own where needed.
import { join } from 'node:path';
import type { Log } from '../../activities/log.js';
import { UsageError } from '../../core/errors.js';
import { connectClient, outsideTemporal, type TemporalSettings } from '../../worker/connection.js';
import { hasEmbeddedData, openEmbedded } from '../../worker/embedded.js';
import { followFleetFile } from '../../worker/fleet-file.js';
import { announceWorker, liveWorkers, stateFolder } from '../../worker/state-folder.js';
import type { Workers } from '../../worker/workers.js';
import { awaitNotices } from '../notices.js';
import { Slipway } from '../slipway.js';
import type { Scope } from './fleet.js';

export interface Session {
  slipway: Slipway;
  temporal: TemporalSettings;
  isEmbedded: boolean;
  uiUrl?: string;
  /** Starts a worker in this process, until the session ends. Only a standing one logs to stderr. */
  serve(scope: Scope, options?: { standing: boolean }): Promise<Workers & { log: Log }>;
}

export async function withSession<T>(use: (session: Session) => Promise<T>): Promise<T> {
  const folder = stateFolder(process.env);
  const cleanups: (() => unknown)[] = [];
  try {
    const outside = outsideTemporal(process.env);
    const embedded = outside ? undefined : await openEmbedded(folder);
    cleanups.push(() => embedded?.close());
    const temporal = outside ?? { connection: { address: embedded?.address ?? '' }, namespace: 'default' };
    const client = await connectClient(temporal);
    cleanups.push(() => client.connection.close());

    const serve: Session['serve'] = async ({ fleet, path, clusters }, { standing } = { standing: false }) => {
      const { createLog } = await import('../../worker/log.js');
      const { startWorkers } = await import('../../worker/workers.js');
      const log = createLog(standing ? undefined : join(folder, 'worker.log'));
      const current = path ? followFleetFile(path, fleet, log) : () => fleet;
      const workers = await startWorkers({ temporal, client, fleet: current, clusters, log, standing });
      cleanups.push(workers.stop);
      if (!standing && fleet.notifications.length > 0) cleanups.push(() => awaitNotices(client, fleet.name));
      if (embedded) cleanups.push(announceWorker(folder, { fleet: fleet.name, clusters, standing }));
      return { ...workers, log };
    };
    return await use({ slipway: new Slipway(client), temporal, isEmbedded: !outside, uiUrl: embedded?.uiUrl, serve });
  } finally {
    for (const cleanup of cleanups.reverse()) await Promise.resolve(cleanup()).catch(() => {});
  }
}

/** False where no command has used Temporal yet, so that a reader need not start a server to learn nothing. */
export function hasTemporal(): boolean {
  return outsideTemporal(process.env) !== undefined || hasEmbeddedData(stateFolder(process.env));
}

/** Whether runs on these clusters go on after this command: with an outside server, or under a `slipway worker`. */
export function isDurable(fleet: string, clusters: string[]): boolean {
  return isServed(fleet, clusters, ({ standing }) => standing);
}

/** Whether somebody else is there to run them now. */
export function isAttended(fleet: string, clusters: string[]): boolean {
  return isServed(fleet, clusters, () => true);
}

export function requireDurable(what: string, { fleet, clusters }: Pick<Scope, 'fleet' | 'clusters'>): void {
  if (isDurable(fleet.name, clusters)) return;
  throw new UsageError(
    `${what} needs a Temporal server that outlives this command. Keep slipway worker running, or set TEMPORAL_ADDRESS.`,
  );
}

export function requireFileForOutside({ path }: Scope): void {
  if (path !== undefined || !outsideTemporal(process.env)) return;
  throw new UsageError(
    'With an outside Temporal server, workers are found by fleet and cluster. Give the fleet file with -f, and use --cluster.',
  );
}

function isServed(fleet: string, clusters: string[], counts: (worker: { standing: boolean }) => boolean): boolean {
  if (outsideTemporal(process.env)) return true;
  const workers = liveWorkers(stateFolder(process.env)).filter((worker) => worker.fleet === fleet && counts(worker));
  return workers.length > 0 && clusters.every((cluster) => workers.some((worker) => worker.clusters.includes(cluster)));
}
