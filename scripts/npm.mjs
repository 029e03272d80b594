import { spawnSync } from 'node:child_process';

/** Runs npm on one folder, whatever the npm that runs this script was told. Its stdout may be a JSON document. */
export function npm(command, cwd = '.') {
  const flags = '--global=false --location=project --no-dry-run --ignore-scripts --no-audit --no-fund';
  const { status } = spawnSync(`npm ${command} ${flags}`, { cwd, shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
