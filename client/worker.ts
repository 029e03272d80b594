import { harmless, type Log } from '../activities/log.js';
import type { Provider } from '../providers/provider.js';
import { readFleetFile } from '../worker/fleet-file.js';
import type { Workers } from '../worker/workers.js';
import { DEFAULT_FILE } from './scope.js';
import { type Environment, openOutside } from './session.js';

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

export interface Worker extends Pick<Workers, 'finished' | 'stop' | 'metrics'> {
  /** The name of the fleet that it serves. */
  readonly fleet: string;
}

/** What `slipway worker` does, in the caller's process. Signals are left to the caller. */
export async function startWorker(options: WorkerOptions = {}): Promise<Worker> {
  const { file: path = DEFAULT_FILE, clusters, env = process.env, ...rest } = options;
  const fleet = readFleetFile(path);
  const session = await openOutside(env);
  const {
    finished: stopped,
    metrics,
    stop,
  } = await session
    .serve(
      { fleet, path, clusters: clusters ?? Object.keys(fleet.clusters) },
      { ...rest, log: rest.log && harmless(rest.log), standing: true },
    )
    .catch((error) => session.close().then(() => Promise.reject(error)));
  const finished = stopped.finally(session.close);
  return { fleet: fleet.name, finished, metrics, stop: async () => void (await Promise.all([stop(), finished])) };
}
