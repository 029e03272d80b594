import { findScope, loadScope } from '../../scope.js';
import { hasTemporal, withSession } from '../../session.js';
import type { Options } from '../flags.js';
import { note, show } from '../output.js';
import { renderHistory, renderRecord } from '../render/history.js';
import { renderGuardActions } from '../render/memory.js';
import { parseSince } from '../since.js';

type Flags = Options & { since?: string; limit: number };

export async function history(node: string | undefined, options: Flags): Promise<void> {
  const since = parseSince(options.since);
  const limit = options.limit || Infinity;
  const scope = options.cluster ? loadScope(options) : findScope(options);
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
}
