import type { Actor } from '../../core/run/request.js';
import type { Slipway } from '../slipway.js';
import type { RunStatus } from '../status.js';

export interface Why {
  /** For the record. */
  reason?: string;
}

/** One run. Each order either takes effect or throws a `UsageError` that says why not. */
export interface Run {
  readonly id: string;
  status(): Promise<RunStatus>;
  /** A reading twice a second, up to and including the run's last. `signal` ends the readings, not the run. */
  follow(options?: { signal?: AbortSignal }): AsyncIterable<RunStatus>;
  /** The last status, however the run has ended. */
  result(): Promise<RunStatus>;
  /** No new node starts; those in flight finish. */
  pause(options?: Why): Promise<void>;
  resume(options?: Why): Promise<void>;
  /** With `stage`, only if that is the one that waits. */
  approve(options?: Why & { stage?: string }): Promise<void>;
  /** Nodes not yet rebooted are restored; the others are verified. */
  abort(options?: Why): Promise<void>;
  skip(node: string, options?: Why & { cluster?: string }): Promise<void>;
  /** Goes on with a run that has halted, or tries one node again. */
  retry(options?: Why & { node?: string }): Promise<void>;
}

export function handleFor({ runs, steer }: Slipway, id: string, by: Actor): Run {
  return {
    id,
    status: () => runs.status(id),
    follow: (options) => runs.follow(id, options),
    result: () => runs.result(id),
    pause: (options) => steer.pause(id, { ...options, by }),
    resume: (options) => steer.resume(id, { ...options, by }),
    approve: (options) => steer.approve(id, { ...options, by }),
    abort: (options) => steer.abort(id, { ...options, by }),
    skip: (node, options) => steer.skip(id, node, { ...options, by }),
    retry: (options) => steer.retry(id, { ...options, by }),
  };
}
