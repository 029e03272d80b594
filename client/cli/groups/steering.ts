import type { Command } from 'commander';
import { CLUSTERS, DETACH, declare, flag, ONE_CLUSTER, OUTPUT, REASON, SILENT_YES, YES } from './declare.js';

const ORDER = [CLUSTERS, OUTPUT, SILENT_YES, REASON];
const steer = () => import('../commands/steer.js');

export function addSteering(program: Command): void {
  declare(program, 'pause <run>', 'start no new node; those in flight finish', {
    flags: ORDER,
    load: async () => (await steer()).pause,
  });
  declare(program, 'resume <run>', 'go on after a pause', {
    flags: [...ORDER, flag('--rebaseline', 'accept the present health as the standard for the built-in gates')],
    load: async () => (await steer()).resume,
  });
  declare(program, 'approve <run>', 'let the stage that waits for approval begin', {
    flags: [...ORDER, flag('--stage <name>', 'refuse unless this is the stage that waits')],
    load: async () => (await steer()).approve,
  });
  declare(program, 'skip <run> <node>', 'leave a node out, or turn it back before its reboot', {
    flags: [ONE_CLUSTER, OUTPUT, SILENT_YES, REASON],
    load: async () => (await steer()).skip,
  });
  declare(program, 'retry <run> [node]', 'go on with an ended run, without redoing finished nodes', {
    flags: [CLUSTERS, OUTPUT, YES, REASON, DETACH],
    load: async () => (await import('../commands/retry.js')).retry,
  });
  declare(program, 'abort <run>', 'stop, and restore the nodes that have not been rebooted', {
    flags: [...ORDER, DETACH],
    load: async () => (await import('../commands/abort.js')).abort,
  });
  declare(program, 'release <node>', 'return a held or quarantined node to service', {
    flags: [ONE_CLUSTER, OUTPUT, YES, REASON],
    load: async () => (await import('../commands/release.js')).release,
  });
  declare(program, 'recover [nodes...]', 'undo what Slipway left in a cluster, without Temporal', {
    flags: [CLUSTERS, OUTPUT, YES],
    load: async () => (await import('../commands/recover.js')).recover,
  });
}
