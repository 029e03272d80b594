// Runs an operator's program. Its arguments and output may hold secrets, so no message holds them, or execa's errors.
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
  /** Whether to hand back the end of what it printed, on either stream. */
  keepOutput?: boolean;
}

export type Outcome = ({ kind: 'succeeded'; lastLine: string } | Failure) & { output?: string };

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
export async function runCommand({
  command,
  values,
  timeout,
  signal,
  onStart,
  keepOutput,
}: Invocation): Promise<Outcome> {
  signal.throwIfAborted();
  const filled = fillCommand(command, values);
  if (!Array.isArray(filled)) return filled;
  const [program = '', ...args] = filled;
  const child = execa(program, args, {
    stdio: ['ignore', 'pipe', keepOutput ? 'pipe' : 'ignore'],
    buffer: false,
    detached: true,
    reject: false,
  });
  if (child.pid === undefined) {
    const { code = 'error' } = await child;
    return { kind: 'not-started', why: `could not be started (${SPAWN_ERRORS[code] ?? code})` };
  }
  onStart?.(child.pid);
  const readTail = keepTail([child.stdout, child.stderr].flatMap((stream) => stream ?? []));
  const exit = await within(timeout, signal, (signal) => once(child, 'exit', { signal })).catch(() => undefined);
  if (!exit) await endTree(child.pid);
  const tail = await readTail();
  const kept = keepOutput && { output: tail };
  if (exit) return { ...outcomeOf(child, tail.trimEnd().split('\n').at(-1)?.trim() ?? ''), ...kept };
  signal.throwIfAborted();
  return { kind: 'cut-short', why: `did not finish within ${formatDuration(timeout)}, and was stopped`, ...kept };
}

export function fillCommand(command: string[], values: Invocation['values']): string[] | Failure {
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

function keepTail(streams: Readable[]): () => Promise<string> {
  let tail = '';
  for (const stream of streams) {
    stream.setEncoding('utf8').on('data', (chunk: string) => {
      tail = (tail + chunk).slice(-OUTPUT_KEPT);
    });
  }
  return async () => {
    const signal = AbortSignal.timeout(OUTPUT_GRACE);
    await Promise.allSettled(streams.map((stream) => stream.readable && once(stream, 'close', { signal })));
    for (const stream of streams) stream.destroy();
    return tail;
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
export function explain(
  subject: string,
  { kind, why, output }: Failure & Outcome,
  ofOutput = 'Slipway does not keep its output.',
): string {
  return `${subject} ${why}. ${kind === 'not-started' && !output ? 'Check the program on the worker.' : ofOutput}`;
}
