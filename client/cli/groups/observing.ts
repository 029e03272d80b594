import type { Command } from 'commander';
import { CLUSTERS, declare, flag, OUTPUT } from './declare.js';

const SINCE = flag('--since <time>', 'a duration back from now, a date, or ISO 8601');

export function addObserving(program: Command): void {
  declare(program, 'status [run]', 'list runs, or show what one is waiting for', {
    flags: [CLUSTERS, OUTPUT, flag('-w, --watch', 'keep it live')],
    load: async () => (await import('../commands/status.js')).status,
  });
  declare(program, 'inventory', 'show what runs on each cluster, side by side', {
    flags: [CLUSTERS, OUTPUT],
    load: async () => (await import('../commands/inventory.js')).inventory,
  });
  declare(program, 'changes', 'list what has changed on the clusters, and whether Slipway did it', {
    flags: [CLUSTERS, OUTPUT, SINCE],
    load: async () => (await import('../commands/changes.js')).changes,
  });
  declare(program, 'history [node]', 'list past maintenance, or show that of one node in full', {
    flags: [CLUSTERS, OUTPUT, SINCE, flag('--limit <n>', 'the most records to show; 0 for all', '100')],
    load: async () => (await import('../commands/history.js')).history,
  });
}
