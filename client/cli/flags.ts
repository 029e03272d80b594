// The flags that several commands share, and their values as commander hands them over.

import { InvalidArgumentError, Option } from 'commander';
import { requireShortReason } from '../../core/run/limits.js';
import type { FleetOptions } from '../scope.js';

/** What every command that reads a fleet and prints gets. */
export interface Options extends FleetOptions {
  output?: 'text' | 'json';
}

export interface OrderOptions extends Options {
  reason?: string;
  yes?: boolean;
  detach?: boolean;
}

export function flag(usage: string, description: string, fallback?: string): Option {
  return new Option(usage, description).default(fallback);
}

export function reasonFlag(): Option {
  // Not commander's own kind of error, which would print the whole text back.
  return flag('--reason <text>', 'why, for the record').argParser((reason) => {
    requireShortReason(reason);
    return reason;
  });
}

export function repeatable(usage: string, description: string): Option {
  const collect = (value: string, earlier: string[] = []) => [...earlier, ...value.split(',')];
  return new Option(usage, `${description}; may be repeated`).argParser(collect);
}

export function wholeNumber(
  usage: string,
  description: string,
  fallback: number,
  [least, most]: [number, number],
): Option {
  return new Option(usage, description).default(fallback).argParser((value) => {
    if (/^\d+$/.test(value) && +value >= least && +value <= most) return +value;
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  });
}

export const FILE = flag('-f, --file <path>', 'the fleet file (default: slipway.yaml)');
export const OUTPUT = flag('-o, --output <format>', 'how to print').choices(['text', 'json']);
export const YES = flag('-y, --yes', 'do not ask');
/** For a command that never asks, so that a script may pass it everywhere. */
export const SILENT_YES = new Option('-y, --yes').hideHelp();
export const REASON = reasonFlag();
export const DETACH = flag('--detach', 'do not follow the run');

const WITHOUT_FILE = [
  flag('--context <name>', 'a kubeconfig context, with no need of a fleet file'),
  flag('--provider <type>', 'how to reboot, when there is no fleet file: aws, azure or pod'),
];
export const CLUSTERS = [repeatable('--cluster <name>', 'a cluster of the fleet'), ...WITHOUT_FILE];
export const ONE_CLUSTER = [
  flag('--cluster <name>', "the node's cluster, if the fleet has several").argParser(onlyOne),
  ...WITHOUT_FILE,
];

function onlyOne(value: string, earlier: string[] = []): string[] {
  const names = [...new Set([...earlier, ...value.split(',')])];
  if (names.length > 1) throw new InvalidArgumentError('This command is for one cluster. Name one.');
  return names;
}
