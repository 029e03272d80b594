import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface ScratchFolder {
  path: string;
  remove(): Promise<void>;
}

// Wakes when our end of the pipe closes. The pause lets the servers that write there be killed first.
const SWEEPER = 'read _; sleep 1; rm -rf -- "$1"';

/** A private temporary folder that goes with this process, even after SIGKILL. */
export async function scratchFolder(): Promise<ScratchFolder> {
  const path = await mkdtemp(join(tmpdir(), 'slipway-sandbox-'));
  const sweeper = spawn('/bin/sh', ['-c', SWEEPER, 'slipway-sweeper', path], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const gone = once(sweeper, 'exit').catch(() => {});
  return {
    path,
    remove: async () => {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      sweeper.kill('SIGKILL');
      await gone;
    },
  };
}
