import type { Command } from 'commander';
import { CLUSTERS, declare, flag, OUTPUT } from './declare.js';

export function addSettingUp(program: Command): void {
  declare(program, 'demo', 'maintain a sandbox fleet under traffic, on this machine', {
    flags: [
      flag('--scenario <name>', 'rollout, deadlock, crash or windows-memory', 'rollout'),
      flag('--keep', 'stay up afterwards, and say how to point the CLI at the sandbox'),
    ],
    load: async () => (await import('../commands/demo.js')).demo,
  });
  declare(program, 'init', "write a fleet file from the kubeconfig's contexts", {
    flags: [flag('--stdout', 'print it instead, as -f - does')],
    load: async () => (await import('../commands/init.js')).init,
  });
  declare(program, 'doctor', 'check Temporal, workers, rights and cloud credentials', {
    flags: [CLUSTERS, OUTPUT],
    load: async () => (await import('../commands/doctor.js')).doctor,
  });
  declare(program, 'worker', 'serve workflows and activities', {
    flags: [CLUSTERS],
    load: async () => (await import('../commands/worker.js')).worker,
  });
}
