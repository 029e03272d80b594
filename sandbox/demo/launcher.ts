import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Writes `bin/slipway`: the real CLI, run in `folder` with this environment and no other. Whatever the caller's shell
 * says about Temporal, Kubernetes or a cloud never reaches it.
 */
export function writeLauncher(folder: string, cli: string, env: Record<string, string>): string {
  const settings = Object.entries(env).map(([name, value]) => `${name}=${quoted(value)}`);
  const command = ['exec env -i', 'PATH="$PATH"', 'TERM="$TERM"', ...settings, quoted(process.execPath), quoted(cli)];
  const path = join(folder, 'bin', 'slipway');
  mkdirSync(join(folder, 'bin'), { recursive: true });
  writeFileSync(path, `#!/bin/sh\ncd ${quoted(folder)} || exit\n${command.join(' \\\n  ')} "$@"\n`, { mode: 0o700 });
  return path;
}

/** As one word of a shell command. */
export function quoted(text: string): string {
  return /^[\w/.:,@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
