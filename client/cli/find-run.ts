// The run that a steering command names, and a worker to carry the order out.
import { UsageError } from '../../core/errors.js';
import { fleetQueue } from '../../core/run/names.js';
import { NoWorkerError } from '../failures.js';
import type { RunStatus } from '../status.js';
import { fleetPath, loadScope, type Scope } from './fleet.js';
import type { FleetOptions } from './options.js';
import { hasTemporal, isAttended, type Session, withSession } from './session.js';

export async function withRun<T>(
  typed: string,
  options: FleetOptions,
  use: (session: Session, run: RunStatus) => Promise<T>,
): Promise<T> {
  const fleet = fleetNameOf(options);
  if (!hasTemporal())
    throw new UsageError(`There is no run ${typed}: nothing has run here, and TEMPORAL_ADDRESS is not set.`);
  return withSession(async (session) => {
    const { runs } = session.slipway;
    return use(session, await runs.status(await runs.resolve(typed, fleet)));
  });
}

/** With no file and no context, a command about runs is about those of every fleet. */
export function fleetNameOf(options: FleetOptions): string | undefined {
  return fleetPath(options) === undefined && options.context === undefined ? undefined : loadScope(options).fleet.name;
}

export function clustersOf({ stages, request }: RunStatus): string[] {
  return request.clusters ?? stages.flatMap(({ clusters }) => clusters.map(({ name }) => name));
}

export function requireAttended(run: RunStatus): void {
  if (isAttended(run.request.fleet, [])) return;
  throw new NoWorkerError(
    `No worker is polling ${fleetQueue(run.request.fleet)}. Repeat the command that started the run, or start slipway worker.`,
  );
}

/** What a worker for this run has to serve. A run that had no file is named after its context. */
export function scopeOf(run: RunStatus, options: FleetOptions): Scope {
  const { fleet, clusters } = run.request;
  const hadNoFile = fleet === 'default' && options.file === undefined;
  if (!hadNoFile && fleetPath(options) === undefined)
    throw new UsageError(`${run.id} needs its fleet file. Name it with -f.`);
  const scope = loadScope(
    hadNoFile ? { context: clusters?.[0], provider: options.provider } : { file: options.file, cluster: clusters },
  );
  if (scope.fleet.name === fleet) return scope;
  throw new UsageError(
    `${run.id} belongs to fleet ${fleet}, and ${scope.path} is fleet ${scope.fleet.name}. Name the right file with -f.`,
  );
}
