import { createHash } from 'node:crypto';
import { messageOf, PermanentError } from '../../core/errors.js';
import type { Hook } from '../../core/fleet/model.js';
import { explain, runCommand } from '../../providers/command/run.js';
import { describeStatus, fetchEndpoint } from './endpoint.js';

export interface HookSubject {
  fleet: string;
  cluster: string;
  node: string;
  phase: 'beforeReboot' | 'afterReboot';
  run: string;
}

/** Throws `PermanentError` on any failure: a hook changes the machine, so running it again is the operator's choice. */
export async function runHook(
  name: string,
  hook: Hook,
  subject: HookSubject,
  signal: AbortSignal,
  onStart?: (pid: number) => void,
): Promise<void> {
  const { fleet, cluster, node, phase, run } = subject;
  const values = { fleet, cluster, node, phase, run };
  const label = `${node}: the ${phase} hook ${name}`;
  if (hook.type === 'command') {
    const outcome = await runCommand({ command: hook.command, values, timeout: hook.timeout, signal, onStart });
    if (outcome.kind !== 'succeeded') throw new PermanentError(explain(label, outcome));
    return;
  }
  const body = JSON.stringify(values);
  // The same after a worker has died, so that the receiver can tell a repeat from a new request.
  const headers = { 'idempotency-key': createHash('sha256').update(name).update(body).digest('hex') };
  const answer = await fetchEndpoint(hook, { body, headers, timeout: hook.timeout, signal }).catch((error) => {
    signal.throwIfAborted();
    throw new PermanentError(`${label} failed: ${messageOf(error)}`);
  });
  if (!answer.ok) throw new PermanentError(`${label} failed: ${describeStatus(answer)}`);
}
