import type { NodeRun } from './run.js';

/** The record has to fit in a memo. */
const OUTPUTS_KEPT = 4;

/** Runs the policy's hooks for one side of the reboot, in order, and records the output that they keep. */
export async function runHooks(node: NodeRun, step: 'before-reboot' | 'after-reboot'): Promise<void> {
  const { hooks, record } = node;
  for (const hook of step === 'before-reboot' ? hooks.beforeReboot : hooks.afterReboot) {
    const kept = await node.step(step, hook);
    if (kept) record.outputs = [...(record.outputs ?? []), kept].slice(-OUTPUTS_KEPT);
  }
}
