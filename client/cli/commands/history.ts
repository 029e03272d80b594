import { UsageError } from '../../../core/errors.js';
import { EXIT, type ExitCode } from '../exit.js';
import { fleetPath, loadScope } from '../fleet.js';
import type { FleetOptions, OutputOptions } from '../options.js';
import { note, show } from '../output.js';
import { renderHistory, renderRecord } from '../render/history.js';
import { renderGuardActions } from '../render/memory.js';
import { hasTemporal, withSession } from '../session.js';
import { parseSince } from '../since.js';

type Options = FleetOptions & OutputOptions & { since?: string; limit: string };

export async function history(node: string | undefined, options: Options): Promise<ExitCode> {
  const since = parseSince(options.since);
  if (!/^\d+$/.test(options.limit))
    throw new UsageError(`--limit: "${options.limit}" is not a whole number. Give a count, or 0 for all.`);
  const limit = Number(options.limit) || Infinity;
  // With no file and no context, the history is that of every fleet.
  const scope = (fleetPath(options) ?? options.context ?? options.cluster) ? loadScope(options) : undefined;
  const query = { fleet: scope?.fleet.name, clusters: scope?.isNarrowed ? scope.clusters : undefined, node, since };

  const oneMore = { ...query, limit: limit + 1 };
  const [found, actions] = hasTemporal()
    ? await withSession(({ slipway }) => Promise.all([slipway.history(oneMore), slipway.memoryActions(oneMore)]))
    : [[], []];
  const records = found.slice(0, limit);
  const memoryActions = actions.slice(0, limit);
  const truncated = Math.max(found.length, actions.length) > limit;
  show(options, { records, memoryActions, truncated }, () => {
    const sections = node === undefined && records.length > 0 ? [renderHistory(records)] : records.map(renderRecord);
    if (memoryActions.length > 0) sections.push(renderGuardActions(memoryActions));
    if (sections.length > 0) return sections.flatMap((lines) => ['', ...lines]).slice(1);
    const what = `No maintenance${node === undefined ? '' : ` of ${node}`} is on record${since ? ' for that time' : ''}.`;
    return [`${what} Temporal keeps records for its namespace's retention period.`];
  });
  if (truncated) note(`These are the latest ${limit}. --limit 0 shows all.`);
  return EXIT.done;
}
