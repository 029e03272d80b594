import { type Command, Option } from 'commander';
import { CLUSTERS, declare, flag, OUTPUT, SILENT_YES, YES } from './declare.js';

const FROM = flag('--from <time>', 'ISO 8601, a date, or a duration from now', 'now');

export function addTiming(program: Command): void {
  declare(program, 'calendar', 'show the coming openings', {
    flags: [CLUSTERS, OUTPUT, FROM, flag('--days <n>', 'how far ahead', '14')],
    load: async () => (await import('../commands/calendar.js')).calendar,
  });
  addFreeze(program.command('freeze').description('stop all work on clusters for a time'));
  addSchedule(program.command('schedule').description('manage what recurs'));
}

function addFreeze(parent: Command): void {
  const freeze = () => import('../commands/freeze.js');
  const reason = () => [new Option('--reason <text>', 'why, for the record').makeOptionMandatory()];
  declare(parent, 'add', 'freeze these clusters, or all; reaches runs under way', {
    flags: [
      CLUSTERS,
      OUTPUT,
      SILENT_YES,
      reason,
      FROM,
      flag('--until <time>', 'the same; with none, until it is removed'),
    ],
    load: async () => (await freeze()).add,
  });
  declare(parent, 'list', 'list the freezes in force or ahead', {
    flags: [CLUSTERS, OUTPUT],
    load: async () => (await freeze()).list,
  });
  declare(parent, 'remove <id>', 'lift a freeze', {
    flags: [CLUSTERS, OUTPUT, SILENT_YES],
    load: async () => (await freeze()).remove,
  });
}

function addSchedule(parent: Command): void {
  const schedule = () => import('../commands/schedule.js');
  declare(parent, 'apply', 'make everything recurring in Temporal match the file', {
    flags: [OUTPUT, SILENT_YES, flag('--dry-run', 'only show what would change')],
    load: async () => (await schedule()).apply,
  });
  declare(parent, 'list', 'list what recurs', { flags: [OUTPUT], load: async () => (await schedule()).list });
  const actions = [
    ['pause', 'stop a schedule from firing'],
    ['resume', 'let it fire again; missed runs are not made up'],
    ['trigger', 'start its run now'],
    ['delete', 'remove it, until the next apply'],
  ] as const;
  for (const [action, description] of actions) {
    declare(parent, `${action} <name>`, description, {
      flags: [OUTPUT, action === 'trigger' ? YES : SILENT_YES],
      load: async () => (await schedule()).act(action),
    });
  }
}
