import { SECOND, timestamp } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import { kernelMatches } from '../../core/kernel.js';
import { hasRebooted, type RebootIntent } from '../../core/mark.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isReady, readinessChangedAt } from '../../core/objects/nodes.js';
import { controllerOf, isDaemon, nameOf } from '../../core/objects/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { type Boot, bootOf } from '../../core/versions.js';
import { editOwned, identify, readOwned } from '../../kubernetes/marks.js';
import { followNode } from '../../kubernetes/view.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor } from '../step.js';

/** A kubelet that has been back this long has reported on its pods, even if nothing in their status shows it. */
const STATUS_SETTLES = 15 * SECOND;
const ASK_PLATFORM_EVERY = 2 * SECOND;

/** Proof is a changed boot ID, then Ready, then the node's DaemonSet pods. Ready alone may be left over from before. */
export async function verify(link: ClusterLink, step: Step, job: NodeJob): Promise<Boot> {
  const intent = (await readOwned(link.api, job)).mark.reboot;
  if (!intent) throw new PermanentError(`${job.node}: its mark records no reboot. Run slipway recover.`);
  const settles = Math.min(STATUS_SETTLES, job.policy.reboot.timeout / 2);
  // A worker that was away past the deadline still gives the node a fair look.
  const deadline = Math.max(Date.parse(intent.deadline), Date.now() + 2 * settles);
  const next = `Look at the machine's console. Then slipway retry sends the reboot again, and slipway release ${job.node} returns the node as it is.`;
  const askPlatform = platformWatcher(link, step, job, intent);

  const node = await followNode(link.api, job.node, async (nodes, pods) => {
    const current = async () => identify((await nodes.items())[0], job);
    let backSince: number | undefined;
    await waitFor(step, { deadline, sources: [nodes, pods], next }, async () => {
      const node = await current();
      if (!hasRebooted(node, intent)) {
        await askPlatform(node);
        return `a new boot ID; the reboot is unconfirmed${intent.doubt ? ` (${intent.doubt})` : ''}`;
      }
      if (!isReady(node)) return 'the node to be Ready after its reboot';
      backSince ??= Date.now();
      const missing = await missingDaemons(link, intent, await pods.items(), Date.now() - backSince > settles);
      return missing.length > 0 ? `DaemonSet pods to be ready: ${listSome(missing)}` : undefined;
    });
    return current();
  });
  return requireKernel(bootOf(node), job);
}

/** By DaemonSet, something about its ready pod that a restart changes. */
export function readyDaemons(pods: Pod[]): Record<string, string> {
  const entries = pods
    .filter((pod) => isDaemon(pod) && isReady(pod))
    .map((pod) => {
      const since = readinessChangedAt(pod);
      const restarts = pod.status?.containerStatuses?.reduce((sum, { restartCount = 0 }) => sum + restartCount, 0);
      return [`${pod.metadata.namespace}/${controllerOf(pod)?.name}`, `${pod.metadata.name} ${since} ${restarts}`];
    });
  return Object.fromEntries(entries);
}

async function missingDaemons(
  link: ClusterLink,
  intent: RebootIntent,
  pods: Pod[],
  settled: boolean,
): Promise<string[]> {
  const now = readyDaemons(pods);
  const missing = Object.entries(intent.daemons)
    .filter(([name, before]) => now[name] === undefined || (now[name] === before && !settled))
    .map(([name]) => name);
  if (missing.length === 0) return [];
  const existing = (await link.view.daemonSets.items()).map(nameOf);
  return missing.filter((name) => existing.includes(name));
}

/** Ends the wait early when the platform itself says that the reboot has failed. */
function platformWatcher(link: ClusterLink, step: Step, job: NodeJob, { operation }: RebootIntent) {
  let askedAt = 0;
  return async (node: Node): Promise<void> => {
    if (operation === undefined || Date.now() - askedAt < ASK_PLATFORM_EVERY) return;
    askedAt = Date.now();
    const machines = (await link.providerFor(node))?.machines;
    // Being unable to ask says nothing about the machine.
    const failure = await machines?.rebootFailure?.(node, operation, link.call(step)).catch(() => undefined);
    if (failure === undefined) return;
    await editOwned(link.api, job, ({ mark }) => {
      if (mark.reboot) mark.reboot.deadline = timestamp();
    });
    throw new PermanentError(`${job.node}: the reboot failed. ${failure} Then use slipway retry or slipway release.`);
  };
}

function requireKernel(boot: Boot, { node, policy }: NodeJob): Boot {
  const expected = policy.reboot.expectKernel;
  if (expected === undefined || kernelMatches(boot.kernel, expected)) return boot;
  throw new PermanentError(
    `${node} booted kernel ${boot.kernel}, and policy.reboot.expectKernel is ${expected}. ` +
      `Mend the node and use slipway retry, or accept it with slipway release ${node}.`,
  );
}
