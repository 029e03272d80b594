// What npm runs before it packs Slipway, or installs it from git.
//
// To prepare a git URL, npm runs a second npm in a temporary clone. Under -g that one is global too: it installs no
// dev dependencies, and replaces the folder that the first is filling with a link to the clone, which is then deleted.
import { copyFileSync, existsSync, mkdirSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { npm } from './npm.mjs';

const { npm_config_global_prefix: prefix = '', npm_package_name: name = '' } = process.env;
const destination = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
const clone = realpathSync('.');
const isLinkedToClone =
  basename(clone).startsWith('git-clone') && existsSync(destination) && realpathSync(destination) === clone;

if (isLinkedToClone) {
  unlinkSync(destination);
  mkdirSync(destination, { recursive: true });
}

await import('./install.mjs');
await import('./build.mjs');

if (isLinkedToClone) {
  // Some dependencies went with the replaced folder, and others may be half unpacked.
  rmSync(join(destination, 'node_modules'), { recursive: true, force: true });
  copyFileSync('package.json', join(destination, 'package.json'));
  npm('install --omit=dev --no-package-lock', destination);
}
