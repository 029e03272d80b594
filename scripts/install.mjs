// Installs the locked dependencies when they are missing or stale, so that `npm start` and `npm test` need nothing first.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function isInstalled([path, locked]) {
  if (path === '' || locked.optional) return true;
  return existsSync(`${path}/package.json`) && readJson(`${path}/package.json`).version === locked.version;
}

if (!Object.entries(readJson('package-lock.json').packages).every(isInstalled)) {
  // The npm that runs this script passes on its own -g or --dry-run, and may want stdout for JSON.
  const here = '--global=false --location=project --no-dry-run';
  const { status } = spawnSync(`npm ci ${here} --include=dev --ignore-scripts --no-audit --no-fund`, {
    shell: true,
    stdio: ['ignore', 2, 2],
  });
  if (status !== 0) process.exit(status ?? 1);
}
