import { messageOf } from '../../core/errors.js';
import type { Gate } from '../../core/fleet/model.js';
import { explain, runCommand } from '../../providers/command/run.js';
import { describeStatus, fetchEndpoint } from './endpoint.js';
import { queryPrometheus } from './prometheus.js';

export interface GateSubject {
  fleet: string;
  cluster: string;
}

/** `errored` means that the check gave no verdict, as opposed to a bad one. `why` is a whole sentence. */
export type GateResult = { passed: true } | { passed: false; errored: boolean; why: string };

/** Throws only when cancelled. An error never passes. */
export async function checkGate(
  name: string,
  gate: Gate,
  subject: GateSubject,
  signal: AbortSignal,
): Promise<GateResult> {
  const label = `Gate ${name}`;
  if (gate.type === 'command') {
    const outcome = await runCommand({ command: gate.command, values: { ...subject }, timeout: gate.timeout, signal });
    if (outcome.kind === 'succeeded') return { passed: true };
    return { passed: false, errored: outcome.kind !== 'failed', why: explain(label, outcome) };
  }
  try {
    const fault = await (gate.type === 'http' ? probe(gate, signal) : queryPrometheus(gate, signal));
    return fault ? { passed: false, errored: false, why: `${label} failed: ${fault}` } : { passed: true };
  } catch (error) {
    signal.throwIfAborted();
    return { passed: false, errored: true, why: `${label} could not be checked: ${messageOf(error)}` };
  }
}

async function probe(gate: Extract<Gate, { type: 'http' }>, signal: AbortSignal): Promise<string | undefined> {
  const answer = await fetchEndpoint(gate, { timeout: gate.timeout, signal });
  return answer.ok ? undefined : describeStatus(answer);
}
