import { PermanentError } from '../../core/errors.js';
import type { Configured } from '../../core/fleet/configured.js';
import { type HookOutput, NodeGoneError, type NodeJob } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';
import { readOwned } from '../../kubernetes/marks.js';
import { runHook } from '../checks/index.js';
import { runNodeHook } from '../node-pods/hook.js';
import type { Step } from '../step.js';
import { inItsTurn } from './hook-turn.js';
import { throughRestart, vanished } from './return.js';

export function beforeReboot(
  link: Kube & Configured,
  step: Step,
  job: NodeJob,
  name: string,
): Promise<HookOutput | undefined> {
  return hook(link, step, job, 'beforeReboot', name);
}

export function afterReboot(
  link: Kube & Configured,
  step: Step,
  job: NodeJob,
  name: string,
): Promise<HookOutput | undefined> {
  return hook(link, step, job, 'afterReboot', name);
}

/** Runs one hook by name. What it does stays in the worker's own file. */
async function hook(
  link: Kube & Configured,
  step: Step,
  job: NodeJob,
  phase: 'beforeReboot' | 'afterReboot',
  name: string,
): Promise<HookOutput | undefined> {
  const fleet = link.fleet();
  const definition = fleet.hooks[name];
  if (!definition)
    throw new PermanentError(`Hook ${name} is no longer in the worker's fleet file. Put it back, then retry.`);
  const { node } = await throughRestart(step, job, () => readOwned(link, job)).catch((error) => {
    throw error instanceof NodeGoneError && phase === 'afterReboot' ? vanished(job) : error;
  });
  const subject = { fleet: fleet.name, cluster: link.name, node: job.node, phase, run: job.owner.run };
  const terms = { name, timeout: definition.timeout, isAdoptable: definition.type === 'node' };
  const output = await inItsTurn(link, step, job, terms, (signal, onStart) =>
    definition.type === 'node'
      ? runNodeHook(link, { ...step, signal }, { job, node }, { name, hook: definition, subject })
      : runHook(name, definition, subject, signal, onStart),
  );
  return output === undefined ? undefined : { hook: name, phase, output };
}
