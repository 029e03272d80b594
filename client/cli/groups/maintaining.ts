import type { Command } from 'commander';
import { CLUSTERS, DETACH, declare, flag, ONE_CLUSTER, OUTPUT, REASON, repeatable, YES } from './declare.js';

const SELECTION = [
  flag('-l, --selector <labels>', 'only nodes that match this label selector'),
  flag('--uptime-over <duration>', 'only nodes that have been up longer, such as 30d'),
  flag('--kernel-older-than <version>', 'only nodes with an older kernel'),
  flag('--needs-reboot <key[=value]>', 'only nodes with this label, annotation or condition'),
];
const HOLD = flag('--hold', 'drain and keep out until slipway release, with no reboot');
const STARTING = [
  ...[OUTPUT, YES, REASON, DETACH, HOLD],
  flag('--ignore-window', 'start outside the maintenance windows; needs --reason'),
  flag('--ignore-freeze', 'start during a freeze; needs --reason'),
];

export function addMaintaining(program: Command): void {
  declare(program, 'plan [nodes...]', 'show what would happen, and what would block', {
    flags: [CLUSTERS, OUTPUT, ...SELECTION, HOLD],
    load: async () => (await import('../commands/plan.js')).plan,
  });
  declare(program, 'maintain <nodes...>', 'maintain these nodes of one cluster', {
    flags: [ONE_CLUSTER, ...STARTING],
    load: async () => (await import('../commands/maintain.js')).maintain,
  });
  declare(program, 'rollout', 'maintain the fleet, stage by stage', {
    flags: [
      CLUSTERS,
      ...STARTING,
      flag('--ignore-notice', 'start without the notice period; needs --reason'),
      repeatable('--node <name>', 'only this node'),
      ...SELECTION,
    ],
    load: async () => (await import('../commands/rollout.js')).rollout,
  });
}
