import { UsageError } from '../../../core/errors.js';
import { clusterQueue, fleetQueue } from '../../../core/run/names.js';
import { ensureSearchAttributes } from '../../../worker/search-attributes.js';
import { isPolled, noWorker } from '../../failures.js';
import { orderFor } from '../../order.js';
import { EXIT, type ExitCode } from '../exit.js';
import { requireFleetFile } from '../fleet.js';
import type { OrderOptions } from '../options.js';
import { confirm, note, show, table } from '../output.js';
import { clock } from '../render/time.js';
import { hasTemporal, requireDurable, withSession } from '../session.js';

const DONE = {
  pause: 'is paused',
  resume: 'fires again',
  trigger: 'has fired; see slipway status',
  delete: 'is deleted, until the next apply',
};

export function apply(options: OrderOptions & { dryRun?: boolean }): Promise<ExitCode> {
  const fleet = requireFleetFile(options);
  if (!options.dryRun) requireDurable('schedule apply', { fleet, clusters: [] });
  return withSession(async ({ slipway }) => {
    const schedules = slipway.schedules(fleet);
    if (!options.dryRun) await ensureSearchAttributes(slipway.client);
    const changes = await (options.dryRun ? schedules.changes() : schedules.apply());
    const rows = changes.map(({ change, name, before, after }) => [
      change === 'none' ? 'unchanged' : change,
      name,
      change === 'update' ? `${after} (was: ${before})` : (after ?? before),
    ]);
    show(options, { changes }, () => (rows.length > 0 ? table(rows) : ['Nothing recurs, in the file or in Temporal.']));
    const queues = changes.map(({ cluster }) => (cluster ? clusterQueue(fleet.name, cluster) : fleetQueue(fleet.name)));
    for (const queue of new Set(queues)) {
      if (!(await isPolled(slipway.client, queue))) note(`warning  ${noWorker(queue).message}`);
    }
    return EXIT.done;
  });
}

export async function list(options: OrderOptions): Promise<ExitCode> {
  const fleet = requireFleetFile(options);
  const schedules = hasTemporal() ? await withSession(({ slipway }) => slipway.schedules(fleet).list()) : [];
  const rows = schedules.map(({ name, paused, next, lastRun, checkedAt, problem, what }) => [
    name,
    paused ? 'paused' : problem ? 'warning' : 'active',
    next ? clock(next) : '-',
    lastRun ?? (checkedAt ? clock(checkedAt) : '-'),
    what,
  ]);
  show(options, { schedules }, () =>
    rows.length > 0
      ? table([['NAME', 'STATE', 'NEXT', 'LAST RUN', 'WHAT'], ...rows])
      : ['No schedules. slipway schedule apply makes those of the file.'],
  );
  for (const { name, problem } of schedules) {
    if (problem) note(`warning  ${name}, since ${clock(problem.since)}: ${problem.message}`);
  }
  return EXIT.done;
}

export function act(action: keyof typeof DONE): (name: string, options: OrderOptions) => Promise<ExitCode> {
  return async (name, options) => {
    const fleet = requireFleetFile(options);
    if (!hasTemporal()) throw new UsageError(`There is no schedule "${name}". Run slipway schedule apply first.`);
    if (action === 'trigger') {
      requireDurable('schedule trigger', { fleet, clusters: [] });
      await confirm(`Start the rollout of schedule ${name} now?`, options);
    }
    await withSession(({ slipway }) => slipway.schedules(fleet).act(action, name, `By ${orderFor({}).by.name}`));
    show(options, { name, action }, () => [`${name} ${DONE[action]}.`]);
    return EXIT.done;
  };
}
