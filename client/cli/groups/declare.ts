import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ExitCode } from '../exit.js';

type Action = (...args: never[]) => Promise<ExitCode>;

/** A function, so that each command gets options of its own. */
export type Flags = () => Option[];

export interface Declaration {
  flags?: Flags[];
  load(): Promise<Action>;
}

export function declare(parent: Command, usage: string, description: string, { flags = [], load }: Declaration): void {
  const command = parent.command(usage).description(description);
  command.option('-f, --file <path>', 'the fleet file (default: slipway.yaml)');
  for (const option of flags.flatMap((options) => options())) command.addOption(option);
  command.action(async (...args) => {
    process.exitCode = await Reflect.apply(await load(), undefined, args);
  });
}

export function flag(usage: string, description: string, fallback?: string): Flags {
  return () => [new Option(usage, description).default(fallback)];
}

export function repeatable(usage: string, description: string): Flags {
  const collect = (value: string, earlier: string[] = []) => [...earlier, ...value.split(',')];
  return () => [new Option(usage, `${description}; may be repeated`).argParser(collect)];
}

export const OUTPUT: Flags = () => [new Option('-o, --output <format>', 'how to print').choices(['text', 'json'])];
export const YES: Flags = flag('-y, --yes', 'do not ask');
/** For a command that never asks, so that a script may pass it everywhere. */
export const SILENT_YES: Flags = () => [new Option('-y, --yes').hideHelp()];
export const REASON: Flags = flag('--reason <text>', 'why, for the record');
export const DETACH: Flags = flag('--detach', 'do not follow the run');

const WITHOUT_FILE: Flags = () => [
  new Option('--context <name>', 'a kubeconfig context, with no need of a fleet file'),
  new Option('--provider <type>', 'how to reboot, when there is no fleet file').choices(['aws', 'azure', 'pod']),
];
export const CLUSTERS: Flags = () => [...repeatable('--cluster <name>', 'a cluster of the fleet')(), ...WITHOUT_FILE()];
export const ONE_CLUSTER: Flags = () => [
  new Option('--cluster <name>', "the node's cluster, if the fleet has several").argParser(onlyOne),
  ...WITHOUT_FILE(),
];

function onlyOne(value: string, earlier: string[] = []): string[] {
  const names = [...new Set([...earlier, ...value.split(',')])];
  if (names.length > 1) throw new InvalidArgumentError('This command is for one cluster. Name one.');
  return names;
}
