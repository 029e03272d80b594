import { PermanentError } from '../../core/errors.js';
import type { Configured } from '../../core/fleet/configured.js';
import { peekMark } from '../../core/mark.js';
import type { Node } from '../../core/objects/kinds.js';
import { mustLeave, nameOf } from '../../core/objects/pods.js';
import type { NodeJob } from '../../core/run/node.js';
import type { TerminationHook } from '../../core/termination.js';
import type { Kube } from '../../kubernetes/kube.js';
import { nodePath } from '../../kubernetes/paths.js';
import { listPodsOn } from '../../kubernetes/view.js';
import type { Machinery } from '../../providers/machinery.js';
import { type Step, TimedOutError, waitFor } from '../step.js';

export interface Departure {
  isGone: boolean;
  /** Absent if the node had gone, and its record of the drain with it. */
  evicted?: string[];
  remained: string[];
}

export async function heartbeatHook(link: Machinery & Configured, step: Step, hook: TerminationHook): Promise<void> {
  await (await queueOf(link)).heartbeat(hook, step.signal);
}

export async function completeHook(link: Machinery & Configured, step: Step, hook: TerminationHook): Promise<void> {
  await (await queueOf(link)).complete(hook, step.signal);
}

/** Takes stock of the drain, and waits for the node to leave the cluster. It counts against the budget until it has. */
export async function awaitRemoval(link: Kube, step: Step, job: NodeJob): Promise<Departure> {
  const isIt = ({ metadata }: Node) => metadata.name === job.node && metadata.uid === (job.uid ?? metadata.uid);
  const [node, pods] = await Promise.all([link.api.find<Node>(nodePath(job.node)), listPodsOn(link.api, job.node)]);
  const remained = pods.filter(mustLeave).map(nameOf);
  const evicted = node && peekMark(node)?.drain?.pods.filter((pod) => !remained.includes(pod));

  const options = {
    deadline: Date.now() + job.policy.reboot.timeout,
    sources: [link.view.nodes],
    next: 'Nothing; the platform removes it.',
  };
  try {
    await waitFor(step, options, async () =>
      (await link.view.nodes.items()).some(isIt) ? 'the machine to be terminated' : undefined,
    );
    return { isGone: true, evicted, remained };
  } catch (error) {
    if (error instanceof TimedOutError) return { isGone: false, evicted, remained };
    throw error;
  }
}

async function queueOf(link: Machinery & Configured) {
  const queue = await link.terminations();
  if (queue) return queue;
  throw new PermanentError(`${link.name} has no provider.terminationQueue in this worker's fleet file. Set it.`);
}
