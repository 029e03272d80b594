// What npm runs before it packs Slipway, or installs it from git.
//
// To prepare a git URL, npm runs a second npm in a temporary clone. Under -g that one is global too: it installs no
// dev dependencies, and replaces the first one's destination with a link to the clone, which is then deleted.
// Putting the folder back is enough only while nothing has been unpacked into it. That is why package.json bundles one
// small dependency: npm unpacks such a package before its other dependencies, instead of beside them.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const { npm_config_global_prefix: prefix = '', npm_package_name: name = '' } = process.env;
const destination = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', name);
const clone = realpathSync('.');

if (basename(clone).startsWith('git-clone') && existsSync(destination) && realpathSync(destination) === clone) {
  unlinkSync(destination);
  mkdirSync(destination);
}

await import('./install.mjs');
await import('./build.mjs');
