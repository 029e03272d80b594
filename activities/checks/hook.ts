import { createHash } from 'node:crypto';
import { messageOf, PermanentError } from '../../core/errors.js';
import type { Hook } from '../../core/fleet/model.js';
import { explain, runCommand } from '../../providers/command/run.js';
import { describeStatus, fetchEndpoint } from './endpoint.js';
import { describeOutput, tidyOutput } from './output.js';

export interface HookSubject {
  fleet: string;
  cluster: string;
  node: string;
  phase: 'beforeReboot' | 'afterReboot';
  run: string;
}

export function labelOf(name: string, { node, phase }: HookSubject): string {
  return `${node}: the ${phase} hook ${name}`;
}

/**
 * Runs a hook from the worker, and returns its output if that is to be kept. Throws `PermanentError` on any failure: a
 * hook changes the machine, so running it again is the operator's choice.
 */
export async function runHook(
  name: string,
  hook: Exclude<Hook, { type: 'node' }>,
  subject: HookSubject,
  signal: AbortSignal,
  onStart?: (pid: number) => void,
): Promise<string | undefined> {
  const { fleet, cluster, node, phase, run } = subject;
  const values = { fleet, cluster, node, phase, run };
  const label = labelOf(name, subject);
  const { timeout, keepOutput } = hook;
  const describe = (output?: string) => describeOutput(`hooks.${name}`, hook, output);
  if (hook.type === 'command') {
    const outcome = await runCommand({ command: hook.command, values, timeout, signal, onStart, keepOutput });
    if (outcome.kind !== 'succeeded') throw new PermanentError(explain(label, outcome, describe(outcome.output)));
    return keepOutput ? tidyOutput(outcome.output) : undefined;
  }
  const body = JSON.stringify(values);
  // The same after a worker has died, so that the receiver can tell a repeat from a new request.
  const headers = { 'idempotency-key': createHash('sha256').update(name).update(body).digest('hex') };
  const answer = await fetchEndpoint(hook, { body, headers, timeout, signal, read: keepOutput }).catch((error) => {
    signal.throwIfAborted();
    throw new PermanentError(`${label} failed: ${messageOf(error)}`);
  });
  if (!answer.ok) throw new PermanentError(`${label} failed: ${describeStatus(answer)} ${describe(answer.text)}`);
  return keepOutput ? tidyOutput(answer.text) : undefined;
}
