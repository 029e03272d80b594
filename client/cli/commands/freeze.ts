// Ad-hoc freezes live in each cluster's ledger, so they reach every run there, on any Temporal server.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterLink } from '../../../activities/cluster-link.js';
import { closuresOf, parseMoment } from '../../../core/calendar/index.js';
import { SECOND, timestamp } from '../../../core/duration.js';
import { UnreachableError, UsageError } from '../../../core/errors.js';
import type { AdHocFreeze, Ledger } from '../../../core/ledger.js';
import { clusterNamed } from '../../../core/run/stages.js';
import { orderFor } from '../../order.js';
import { EXIT, type ExitCode } from '../exit.js';
import { eachReachable, loadScope, type Scope } from '../fleet.js';
import type { FleetOptions, OutputOptions } from '../options.js';
import { show, table } from '../output.js';
import { clock } from '../render/time.js';

type Options = FleetOptions & OutputOptions;

const READ_TIMEOUT = 5 * SECOND;

export async function add(options: Options & { reason: string; from: string; until?: string }): Promise<ExitCode> {
  const now = Date.now();
  const from = parseMoment(options.from, now);
  const until = options.until === undefined ? Infinity : parseMoment(options.until, now);
  if (until <= Math.max(from, now)) throw new UsageError('--until must lie after --from, and in the future.');
  if (!options.reason.trim()) throw new UsageError('--reason is empty. Say why, for whoever meets this freeze.');
  const freeze: AdHocFreeze = {
    id: randomBytes(3).toString('hex'),
    from: timestamp(from),
    until: Number.isFinite(until) ? timestamp(until) : undefined,
    reason: options.reason,
    by: orderFor({}).by.name,
  };
  const { changed, isWhole } = await changeLedgers(loadScope(options), (ledger) => {
    ledger.freezes = [...ledger.freezes.filter((other) => other.id !== freeze.id && isAhead(other)), freeze];
    return true;
  });
  const start = from > now ? `from ${clock(freeze.from)} ` : '';
  const span = `${start}${freeze.until ? `until ${clock(freeze.until)}` : 'until it is removed'}. To lift it: slipway freeze remove ${freeze.id}`;
  show(options, { ...freeze, clusters: changed }, () => [
    changed.length > 0 ? `${changed.join(', ')} frozen ${span}` : 'Nothing was frozen.',
  ]);
  return isWhole ? EXIT.done : EXIT.unreachable;
}

export async function remove(id: string, options: Options): Promise<ExitCode> {
  const { changed, isWhole } = await changeLedgers(loadScope(options), (ledger) => {
    const hasIt = ledger.freezes.some((freeze) => freeze.id === id);
    ledger.freezes = ledger.freezes.filter((freeze) => freeze.id !== id);
    return hasIt;
  });
  if (isWhole && changed.length === 0) {
    throw new UsageError(
      `There is no freeze ${id}. See slipway freeze list; one from the fleet file is removed there.`,
    );
  }
  show(options, { id, clusters: changed }, () => [`Lifted in ${changed.join(', ') || 'no cluster'}.`]);
  return isWhole ? EXIT.done : EXIT.unreachable;
}

export async function list(options: Options): Promise<ExitCode> {
  const scope = loadScope(options);
  const adHoc = await readAdHocFreezes(scope);
  const freezes = scope.clusters.flatMap((cluster) => {
    const inFile = closuresOf(clusterNamed(scope.fleet, cluster).freezes).map(
      ({ start, end, reason = '' }): AdHocFreeze => ({
        id: 'file',
        from: timestamp(start),
        until: timestamp(end),
        reason,
        by: `${scope.path}`,
      }),
    );
    return [...inFile, ...(adHoc.get(cluster) ?? [])].filter(isAhead).map((freeze) => ({ cluster, ...freeze }));
  });
  const rows = freezes.map(({ cluster, id, from, until, by, reason }) => [
    cluster,
    id,
    clock(from),
    until ? clock(until) : 'removed',
    by,
    reason,
  ]);
  show(options, { freezes }, () =>
    rows.length > 0 ? table([['CLUSTER', 'ID', 'FROM', 'UNTIL', 'BY', 'REASON'], ...rows]) : ['No freezes.'],
  );
  return adHoc.size === scope.clusters.length ? EXIT.done : EXIT.unreachable;
}

/** By cluster. One that cannot be read is left out, with a warning. */
export async function readAdHocFreezes(scope: Scope): Promise<Map<string, AdHocFreeze[]>> {
  const tooSlow = () =>
    sleep(READ_TIMEOUT, undefined, { ref: false }).then(() => Promise.reject(new UnreachableError('No answer in 5s.')));
  const read = async (link: ClusterLink) => (await Promise.race([link.ledger.read(), tooSlow()])).freezes;
  return eachReachable(scope, read, 'its ad-hoc freezes are not known');
}

async function changeLedgers(scope: Scope, change: (ledger: Ledger) => boolean) {
  const results = await eachReachable(scope, (link) => link.ledger.update(change), 'it was NOT changed');
  return {
    changed: scope.clusters.filter((name) => results.get(name)),
    isWhole: results.size === scope.clusters.length,
  };
}

function isAhead({ until }: AdHocFreeze): boolean {
  return until === undefined || Date.parse(until) > Date.now();
}
