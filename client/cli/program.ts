// Commands and flags are declared in `groups`. A command's code is imported only when it runs, so `--help` is quick.
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addMaintaining } from './groups/maintaining.js';
import { addObserving } from './groups/observing.js';
import { addSettingUp } from './groups/setting-up.js';
import { addSteering } from './groups/steering.js';
import { addTiming } from './groups/timing.js';

export function buildProgram(): Command {
  const { version, description } = createRequire(import.meta.url)('#package/package.json');
  const program = new Command('slipway').description(description).version(version).exitOverride();
  program.showHelpAfterError('See slipway --help.');
  addMaintaining(program.commandsGroup('Maintain:'));
  addObserving(program.commandsGroup('Look:'));
  addSteering(program.commandsGroup('Steer:'));
  addTiming(program.commandsGroup('Choose when:'));
  addSettingUp(program.commandsGroup('Set up:'));
  for (const command of program.commands) command.showHelpAfterError(`See slipway ${command.name()} --help.`);
  return program;
}
