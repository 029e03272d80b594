import { PermanentError } from '../../core/errors.js';
import type { NodeJob } from '../../core/run/node.js';
import type { TerminationHook } from '../../core/termination.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, TimedOutError, waitFor } from '../step.js';

export async function heartbeatHook(link: ClusterLink, step: Step, hook: TerminationHook): Promise<void> {
  await (await queueOf(link)).heartbeat(hook, step.signal);
}

export async function completeHook(link: ClusterLink, step: Step, hook: TerminationHook): Promise<void> {
  await (await queueOf(link)).complete(hook, step.signal);
}

/** Whether the node left the cluster in time. It counts against the budget until it has. */
export async function awaitRemoval(link: ClusterLink, step: Step, job: NodeJob): Promise<boolean> {
  const options = {
    deadline: Date.now() + job.policy.reboot.timeout,
    sources: [link.view.nodes],
    next: 'Nothing; the platform removes it.',
  };
  try {
    await waitFor(step, options, async () => {
      const isThere = (await link.view.nodes.items()).some(({ metadata }) => metadata.uid === job.uid);
      return isThere ? 'the machine to be terminated' : undefined;
    });
    return true;
  } catch (error) {
    if (error instanceof TimedOutError) return false;
    throw error;
  }
}

async function queueOf(link: ClusterLink) {
  const queue = await link.terminations();
  if (queue) return queue;
  throw new PermanentError(`${link.name} has no provider.terminationQueue in this worker's fleet file. Set it.`);
}
