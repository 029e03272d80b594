import type { Log } from '../../activities/log.js';
import type { Provider } from '../../providers/provider.js';
import { followFleetFile, readFleetFile } from '../../worker/fleet-file.js';
import { createLog } from '../../worker/log.js';
import { type Environment, openTemporal } from './temporal.js';

export interface WorkerOptions {
  /** The fleet file, which is read again when it changes. The default is `slipway.yaml`. */
  file?: string;
  /** With none, every cluster. */
  clusters?: string[];
  /** Stands in for the built-in providers on those clusters. */
  provider?: Provider;
  /** The default is JSON lines on stderr. */
  log?: Log;
  /** Where Temporal's settings, the kubeconfig and cloud credentials are looked for. The default is `process.env`. */
  env?: Environment;
}

export interface Worker {
  /** The name of the fleet that it serves. */
  readonly fleet: string;
  /** Settles when it has stopped, and rejects if it has failed. */
  readonly finished: Promise<void>;
  /** In Prometheus' text format. */
  metrics(): Promise<string>;
  /** Hands unfinished steps back to Temporal. A reboot call that is under way is completed first. */
  stop(): Promise<void>;
}

/** What `slipway worker` does, in the caller's process. Signals are left to the caller. */
export async function startWorker(options: WorkerOptions = {}): Promise<Worker> {
  const { file = 'slipway.yaml', clusters, provider, log = createLog(), env = process.env } = options;
  const fleet = followFleetFile(file, readFleetFile(file), log);
  // A program that only starts runs should not pay for the worker's native code.
  const { startWorkers } = await import('../../worker/workers.js');
  const { temporal, client } = await openTemporal(env);
  const workers = await startWorkers({ temporal, client, fleet, clusters, provider, log, env, standing: true }).catch(
    async (error) => {
      await client.connection.close();
      throw error;
    },
  );
  const finished = workers.finished.finally(() => client.connection.close());
  return {
    fleet: fleet().name,
    finished,
    metrics: workers.metrics,
    stop: async () => void (await Promise.all([workers.stop(), finished])),
  };
}
