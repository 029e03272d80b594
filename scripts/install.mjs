// Installs the locked dependencies when they are missing or stale, so that `npm start` and `npm test` need nothing first.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function isInstalled([path, locked]) {
  if (path === '' || locked.optional) return true;
  return existsSync(`${path}/package.json`) && readJson(`${path}/package.json`).version === locked.version;
}

if (!Object.entries(readJson('package-lock.json').packages).every(isInstalled)) {
  const install = spawnSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', {
    shell: true,
    stdio: 'inherit',
  });
  process.exit(install.status ?? 1);
}
