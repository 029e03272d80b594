import { findLeftovers, type Leftover, recoverNode } from '../../../activities/cluster/recover.js';
import type { ClusterLink } from '../../../activities/cluster-link.js';
import { plainStep } from '../../../activities/step.js';
import { messageOf, UsageError } from '../../../core/errors.js';
import { nameOf } from '../../../core/objects/pods.js';
import { count, didYouMean } from '../../../core/text.js';
import { EXIT, type ExitCode } from '../exit.js';
import { eachCluster, eachReachable, loadScope } from '../fleet.js';
import type { OrderOptions } from '../options.js';
import { confirm, narrator, note, show, table } from '../output.js';
import { clock } from '../render/time.js';

interface Recovery extends Leftover {
  cluster: string;
  result?: 'restored' | 'left' | 'failed';
  message?: string;
}

export async function recover(named: string[], options: OrderOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  const found = await eachReachable(scope, (link) => survey(link, named), 'it was NOT recovered');
  const isWhole = found.size === scope.clusters.length;
  const all = [...found.values()].flatMap(({ recoveries }) => recoveries);
  const names = [...found.values()].flatMap(({ nodes }) => nodes);
  const unknown = named.find((name) => !names.includes(name));
  if (isWhole && unknown !== undefined) {
    throw new UsageError(
      `There is no node "${unknown}".${didYouMean(unknown, names) || ' slipway recover, with no name, finds what is left.'}`,
    );
  }
  const due = all.filter(({ result }) => result === undefined);

  if (due.length > 0) {
    const rows = due.map(({ cluster, node, state, run, since }) => [
      cluster,
      node,
      state,
      `${run}${since ? `, since ${clock(since)}` : ''}`,
    ]);
    narrator(options)(...table(rows), 'A run that is still at work on one of these fails there, without a reboot.');
    await confirm(`Put ${count(due.length, 'node')} back?`, options);
    const concerned = { ...scope, clusters: [...new Set(due.map(({ cluster }) => cluster))] };
    await Promise.all(eachCluster(concerned, (link) => putBack(link, due), { once: false }));
  }
  const rows = all.map(({ cluster, node, result, message }) => [cluster, node, result, message]);
  show(options, { nodes: all }, () => (rows.length > 0 ? table(rows) : isWhole ? ['Nothing to recover.'] : []));
  if (all.some(({ result }) => result === 'failed')) return EXIT.failed;
  if (!isWhole) return EXIT.unreachable;
  return all.some(({ result }) => result === 'left') ? EXIT.blocked : EXIT.done;
}

async function survey(link: ClusterLink, named: string[]): Promise<{ recoveries: Recovery[]; nodes: string[] }> {
  const leftovers = await findLeftovers(link);
  const present = named.length > 0 ? (await link.view.nodes.items()).map(nameOf) : [];
  return {
    recoveries: leftovers
      .filter(({ node }) => named.length === 0 || named.includes(node))
      .map((leftover) => judge(link.name, leftover, named)),
    nodes: [...present, ...leftovers.map(({ node }) => node)],
  };
}

function judge(cluster: string, leftover: Leftover, named: string[]): Recovery {
  const { node, refusal, caution } = leftover;
  const leave = (message: string): Recovery => ({ cluster, ...leftover, result: 'left', message });
  if (refusal) return leave(`It stays cordoned: ${refusal}. Try again when it is back, or after that.`);
  if (caution && !named.includes(node))
    return leave(`It stays out: ${caution}. To return it as it is: slipway recover ${node}`);
  return { cluster, ...leftover };
}

async function putBack(link: ClusterLink, due: Recovery[]): Promise<void> {
  for (const recovery of due.filter(({ cluster }) => cluster === link.name)) {
    let last: string | undefined;
    const step = plainStep((wait) => {
      if (wait && wait.on !== last) note(`${link.name}  ${recovery.node}  waiting for ${wait.on}`);
      last = wait?.on;
    });
    const outcome = await recoverNode(link, step, recovery).then(
      (warnings) => ({ result: 'restored', message: warnings.join(' ') }),
      (error) => ({ result: 'failed', message: messageOf(error) }),
    );
    Object.assign(recovery, outcome);
  }
}
