import type { Command } from 'commander';
import { CLUSTERS, declare, flag } from './declare.js';

export function addSettingUp(program: Command): void {
  declare(program, 'demo', 'maintain a sandbox fleet under traffic, on this machine', {
    flags: [
      flag('--scenario <name>', 'rollout, deadlock or crash', 'rollout'),
      flag('--keep', 'stay up afterwards, and say how to point the CLI at the sandbox'),
    ],
    load: async () => (await import('../commands/demo.js')).demo,
  });
  declare(program, 'worker', 'serve workflows and activities', {
    flags: [CLUSTERS],
    load: async () => (await import('../commands/worker.js')).worker,
  });
}
