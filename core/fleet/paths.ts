import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

/** Makes a fleet file's paths absolute, so that it means the same whatever folder a worker starts in. */
export interface Paths {
  file(path: string): string;
  /** A bare name is left to the worker's PATH. */
  command(command: string[]): string[];
}

export function pathsBeside(fleetFile: string): Paths {
  const file = (path: string) =>
    path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(dirname(fleetFile), path);
  return { file, command: ([program = '', ...rest]) => [/[/\\]/.test(program) ? file(program) : program, ...rest] };
}
