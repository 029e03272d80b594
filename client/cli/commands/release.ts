import { orderFor } from '../../order.js';
import { EXIT, type ExitCode } from '../exit.js';
import { loadScope, onlyCluster } from '../fleet.js';
import type { OrderOptions } from '../options.js';
import { warnOfOtherRuns } from '../other-runs.js';
import { confirm, narrator, show } from '../output.js';
import { requestFor, requireMatches } from '../request.js';
import { isDurable, requireFileForOutside, withSession } from '../session.js';

export function release(node: string, options: OrderOptions): Promise<ExitCode> {
  const given = loadScope(options);
  requireFileForOutside(given);
  return withSession(async (session) => {
    const { slipway } = session;
    // Messages and notices say "slipway release NODE", which has to work as it is pasted.
    const clusters = await slipway.steer.clustersWith(given.fleet.name, given.clusters, node);
    const scope = clusters.length > 0 ? { ...given, clusters } : given;
    const subject = { fleet: scope.fleet.name, cluster: onlyCluster(scope), node };
    const durable = isDurable(subject.fleet, scope.clusters);
    if (await warnOfOtherRuns(session, scope)) await confirm('Go ahead?', options);
    if (!durable) await session.serve(scope);
    // The preview proves that a worker answers and that the node exists.
    const request = requestFor('maintain', scope, { node: [node] });
    const { plan } = await slipway.runs.preview(subject.fleet, subject.cluster, request, { justStarted: !durable });
    requireMatches([plan], request.selection);

    narrator(options)(`Releasing ${node}. This waits for its load balancers, if it has any.`);
    const record = await slipway.steer.release(subject, orderFor(options));
    show(options, record, () => [`${node}  ${record.outcome}  ${record.message}`, ...record.warnings]);
    return EXIT.done;
  });
}
