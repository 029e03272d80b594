import { PermanentError } from '../../core/errors.js';
import { NodeGoneError, type NodeJob } from '../../core/run/node.js';
import { readOwned } from '../../kubernetes/marks.js';
import { runHook } from '../checks/index.js';
import type { ClusterLink } from '../cluster-link.js';
import type { Step } from '../step.js';
import { inItsTurn } from './hook-turn.js';
import { throughRestart, vanished } from './return.js';

export function beforeReboot(link: ClusterLink, step: Step, job: NodeJob, name: string): Promise<void> {
  return hook(link, step, job, 'beforeReboot', name);
}

export function afterReboot(link: ClusterLink, step: Step, job: NodeJob, name: string): Promise<void> {
  return hook(link, step, job, 'afterReboot', name);
}

/** Runs one hook by name. What it does stays in the worker's own file. If a worker dies in it, it runs again once it has ended. */
async function hook(
  link: ClusterLink,
  step: Step,
  job: NodeJob,
  phase: 'beforeReboot' | 'afterReboot',
  name: string,
): Promise<void> {
  const fleet = link.fleet();
  const definition = fleet.hooks[name];
  if (!definition)
    throw new PermanentError(`Hook ${name} is no longer in the worker's fleet file. Put it back, then retry.`);
  await throughRestart(step, job, () => readOwned(link, job)).catch((error) => {
    throw error instanceof NodeGoneError && phase === 'afterReboot' ? vanished(job) : error;
  });
  const subject = { fleet: fleet.name, cluster: link.name, node: job.node, phase, run: job.owner.run };
  await inItsTurn(link, step, job, { name, timeout: definition.timeout }, (signal, onStart) =>
    runHook(name, definition, subject, signal, onStart),
  );
}
