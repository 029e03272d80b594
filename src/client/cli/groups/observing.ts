import type { Command } from 'commander';
import { CLUSTERS, declare, flag, OUTPUT } from './declare.js';

export function addObserving(program: Command): void {
  declare(program, 'status [run]', 'list runs, or show what one is waiting for', {
    flags: [CLUSTERS, OUTPUT, flag('-w, --watch', 'keep it live')],
    load: async () => (await import('../commands/status.js')).status,
  });
}
