import type { Command } from 'commander';
import { CLUSTERS, declare } from './declare.js';

export function addSettingUp(program: Command): void {
  declare(program, 'worker', 'serve workflows and activities', {
    flags: [CLUSTERS],
    load: async () => (await import('../commands/worker.js')).worker,
  });
}
