import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE, type Millis, SECOND } from '../../core/duration.js';

/** `env` is the child's whole environment. The default is ours. */
export type ProcessOptions = Pick<SpawnOptions, 'env' | 'cwd'>;

export interface RunningProcess {
  readonly pid: number | undefined;
  /** The exit code, or the signal that ended it. */
  readonly exited: Promise<number | string>;
  /** The end of what it has written to stdout and stderr. */
  log(): string;
  /** Polls `isReady`, whose errors count as "not yet". An early exit or a time-out fails with the log's tail. */
  ready(isReady: () => boolean | Promise<boolean>, timeout?: Millis): Promise<void>;
  /** Asks it to end, and kills it after `grace`; with 0, at once. Resolves when it has gone. */
  stop(grace?: Millis): Promise<void>;
}

const LOG_SIZE = 64 * 1024;
const TAIL_LINES = 12;
const POLL_INTERVAL = 25;

// The shell leaves a watchdog behind and becomes the program. The watchdog reads a pipe that only we hold, so it wakes
// however we end, and kills the process group, itself included.
const GUARDED = '(read _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';

/** Starts a program that cannot outlive this process, even after SIGKILL, and that a terminal's Ctrl-C does not reach. */
export function startProcess(program: string, args: string[], options: ProcessOptions = {}): RunningProcess {
  const child = spawnGuarded(program, args, options);
  let log = '';
  let ending: number | string | undefined;
  const append = (text: string) => {
    log = (log + text).slice(-LOG_SIZE);
  };
  child.stdout?.setEncoding('utf8').on('data', append);
  child.stderr?.setEncoding('utf8').on('data', append);
  child.on('error', (error) => append(error.message));
  child.on('exit', () => child.stdio[3]?.destroy());
  const exited = new Promise<number | string>((resolve) => {
    child.on('close', (code, signal) => {
      ending = code ?? signal ?? 'unknown';
      resolve(ending);
    });
  });

  const stop = async (grace = 5 * SECOND) => {
    child.kill(grace > 0 ? 'SIGTERM' : 'SIGKILL');
    const timer = setTimeout(() => child.kill('SIGKILL'), grace);
    await exited;
    clearTimeout(timer);
  };
  const failure = (what: string) => {
    const tail = log.trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
    return new Error(`${basename(program)} ${what}. Its log ends:\n${tail}`);
  };
  const ready: RunningProcess['ready'] = async (isReady, timeout = 2 * MINUTE) => {
    const check = async () => isReady();
    for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(POLL_INTERVAL)) {
      if (ending !== undefined) throw failure(`exited (${ending}) before it was ready`);
      if (await check().catch(() => false)) return;
    }
    await stop(0);
    throw failure(`was not ready after ${formatDuration(timeout)}`);
  };
  return { pid: child.pid, exited, log: () => log, ready, stop };
}

function spawnGuarded(program: string, args: string[], options: ProcessOptions): ChildProcess {
  // On Windows, Node's job object already ends a child with its parent, and a hidden one has a console of its own.
  if (process.platform === 'win32') {
    return spawn(program, args, { ...options, windowsHide: true, stdio: ['ignore', 'pipe', 'pipe'] });
  }
  return spawn('/bin/sh', ['-c', GUARDED, 'slipway-watchdog', program, ...args], {
    ...options,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
  });
}
