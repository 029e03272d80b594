// Installs the locked dependencies when they are missing or stale, so that `npm start` and `npm test` need nothing first.
import { existsSync, readFileSync } from 'node:fs';
import { npm } from './npm.mjs';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function isInstalled([path, locked]) {
  if (path === '' || locked.optional) return true;
  return existsSync(`${path}/package.json`) && readJson(`${path}/package.json`).version === locked.version;
}

if (!Object.entries(readJson('package-lock.json').packages).every(isInstalled)) npm('ci --include=dev');
