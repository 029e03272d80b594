// Runs an operator's program. Its arguments and output may hold secrets, so neither, nor execa's errors, leave here.
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { execa } from 'execa';
import { formatDuration, type Millis, SECOND } from '../../core/duration.js';
import { fillPlaceholders } from '../../core/fleet/placeholders.js';
import { within } from '../../core/signals.js';
import { endTree } from './tree.js';

export interface Invocation {
  /** The program and its arguments, with placeholders. */
  command: string[];
  values: Record<string, string | undefined>;
  timeout: Millis;
  signal: AbortSignal;
  onStart?: (pid: number) => void;
}

export type Outcome = { kind: 'succeeded'; lastLine: string } | Failure;

export interface Failure {
  /** `not-started`: it certainly did nothing. `failed`: it chose its exit code. `cut-short`: a signal or a time-out. */
  kind: 'not-started' | 'failed' | 'cut-short';
  /** Continues a sentence that starts with the name of the setting. */
  why: string;
}

const OUTPUT_KEPT = 4096;
/** A program may leave a child behind that holds its output open, as ssh does with a shared connection. */
const OUTPUT_GRACE = SECOND;
/** By convention, how a shell or a wrapper says that it could not run the real program. */
const NOT_RUN: Record<number, string> = { 126: 'not executable', 127: 'program not found' };
const SPAWN_ERRORS: Record<string, string> = { EACCES: 'not executable', ENOENT: 'program not found' };

/** Throws only when cancelled, and then only once the program has ended. */
export async function runCommand({ command, values, timeout, signal, onStart }: Invocation): Promise<Outcome> {
  signal.throwIfAborted();
  const filled = fill(command, values);
  if (!Array.isArray(filled)) return filled;
  const [program = '', ...args] = filled;
  const child = execa(program, args, {
    stdio: ['ignore', 'pipe', 'ignore'],
    buffer: false,
    detached: true,
    reject: false,
  });
  if (child.pid === undefined) {
    const { code = 'error' } = await child;
    return { kind: 'not-started', why: `could not be started (${SPAWN_ERRORS[code] ?? code})` };
  }
  onStart?.(child.pid);
  const lastLine = keepLastLine(child.stdout);
  const exit = await within(timeout, signal, (signal) => once(child, 'exit', { signal })).catch(() => undefined);
  if (exit) return outcomeOf(child, await lastLine());
  await endTree(child.pid);
  child.stdout.destroy();
  signal.throwIfAborted();
  return { kind: 'cut-short', why: `did not finish within ${formatDuration(timeout)}, and was stopped` };
}

function fill(command: string[], values: Invocation['values']): string[] | Failure {
  let unusable: string | undefined;
  const lookUp = (name: string) => {
    const value = values[name] ?? '';
    // A node chooses its own provider ID, which must not pass for an option.
    if (!/^[^-\0][^\0]*$/.test(value)) unusable = name;
    return value;
  };
  const filled = command.map((argument) => fillPlaceholders(argument, lookUp));
  if (unusable) return { kind: 'not-started', why: `could not be started (no usable value for {${unusable}})` };
  if (command.join('').includes('\0')) return { kind: 'not-started', why: 'could not be started (it holds a NUL)' };
  return filled;
}

function keepLastLine(output: Readable): () => Promise<string> {
  let tail = '';
  output.setEncoding('utf8').on('data', (chunk: string) => {
    tail = (tail + chunk).slice(-OUTPUT_KEPT);
  });
  return async () => {
    if (output.readable) await once(output, 'close', { signal: AbortSignal.timeout(OUTPUT_GRACE) }).catch(() => {});
    output.destroy();
    return tail.trimEnd().split('\n').at(-1)?.trim() ?? '';
  };
}

function outcomeOf(ended: { exitCode: number | null; signalCode: string | null }, lastLine: string): Outcome {
  const { exitCode, signalCode } = ended;
  if (exitCode === 0) return { kind: 'succeeded', lastLine };
  if (exitCode === null) return { kind: 'cut-short', why: `was ended by ${signalCode}` };
  const notRun = NOT_RUN[exitCode];
  if (notRun) return { kind: 'not-started', why: `exited with code ${exitCode} (${notRun})` };
  return { kind: 'failed', why: `exited with code ${exitCode}` };
}

/** A message for an operator, about the setting that `subject` names. */
export function explain(subject: string, { kind, why }: Failure): string {
  const advice = kind === 'not-started' ? 'Check the program on the worker.' : 'Slipway does not keep its output.';
  return `${subject} ${why}. ${advice}`;
}
