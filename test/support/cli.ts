import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { eventually } from './eventually.js';

const MAIN = fileURLToPath(new URL('../../dist/client/cli/main.js', import.meta.url));

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams. */
  output: string;
}

/** Starts the built CLI with only this environment, so that it cannot find the user's clusters or credentials. */
export function startCli(args: string[], { env, cwd }: { env: Record<string, string>; cwd: string }) {
  const child = spawn(process.execPath, [MAIN, ...args], {
    cwd,
    env: {
      PATH: process.env.PATH,
      GOGC: process.env.GOGC,
      GOMAXPROCS: process.env.GOMAXPROCS,
      HOME: cwd,
      AWS_EC2_METADATA_DISABLED: 'true',
      AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
      ...env,
    },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const seen = { stdout: '', stderr: '', output: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk) => {
      seen[stream] += chunk;
      seen.output += chunk;
    });
  }
  const finished = once(child, 'close').then(([code]): Finished => ({ code, ...seen }));
  const kill = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return finished;
  };
  onTestFinished(async () => void (await kill('SIGKILL')));
  const says = (pattern: RegExp) =>
    eventually(() => pattern.exec(seen.output), { timeout: 60_000 }).catch(() => {
      throw new Error(`slipway ${args.join(' ')} never said ${pattern}. It said:\n${seen.output}`);
    });
  return { finished, kill, says, seen, pid: child.pid };
}
