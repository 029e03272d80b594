import * as z from 'zod';
import { command as commandWith, period } from '../../core/fleet/schema/values.js';
import type { Descriptor } from '../descriptor.js';

const program = commandWith(['node', 'cluster', 'providerId']);

const settings = z.strictObject({
  type: z.literal('command').describe('Your own programs, run on the worker.'),
  reboot: program.describe('Reboots {node}. Exit code 0 means accepted.'),
  addNode: program.optional().describe('Adds a node like {node}, and prints its name as the last line.'),
  removeNode: program.optional().describe('Removes {node}: one that addNode added, or one that was replaced.'),
  timeout: period.prefault('5m').describe('How long each command may take.'),
});

export type CommandSettings = z.output<typeof settings>;

export const command: Descriptor<CommandSettings> = {
  settings,
  resolve: (given, paths) => ({
    ...given,
    reboot: paths.command(given.reboot),
    addNode: given.addNode && paths.command(given.addNode),
    removeNode: given.removeNode && paths.command(given.removeNode),
  }),
  cannotAddNode: ({ addNode, removeNode }) =>
    addNode && removeNode ? undefined : 'add-node needs both addNode and removeNode. Give them',
  load: async (given, { cluster }) => (await import('./index.js')).commandProvider(given, cluster),
};
