import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { execa } from 'execa';
import { messageOf, UsageError } from '../../core/errors.js';

const LAUNCHER = `#!/bin/sh
root=$(dirname "$0")
export LD_LIBRARY_PATH=$(printf '%s:' "$root"/usr/lib/*-linux-gnu* "$root"/lib/*-linux-gnu*)/usr/lib
exec "$root/usr/sbin/haproxy" "$@"
`;

/** The path of HAProxy. conda-forge has none, so a missing one is unpacked from the system's apt sources into the cache. */
export async function findHaproxy(env: NodeJS.ProcessEnv = process.env): Promise<string> {
  const programs = resolve(env.SLIPWAY_CACHE_DIR || envPaths('slipway', { suffix: '' }).cache, 'programs');
  const cached = join(programs, 'haproxy');
  const folders = [env.SLIPWAY_BIN_DIR, ...(env.PATH?.split(delimiter) ?? []), '/usr/sbin', cached];
  const found = folders.flatMap((folder) => (folder ? resolve(folder, 'haproxy') : [])).find(existsSync);
  if (found) return found;

  process.stderr.write(`Installing haproxy from apt into ${cached}\n`);
  await mkdir(programs, { recursive: true });
  const staging = await mkdtemp(`${cached}.partial-`);
  try {
    await rename(await unpack(staging), cached);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(cached)) {
      throw new UsageError(
        `haproxy is not installed, and apt could not fetch it. Put it on PATH or in SLIPWAY_BIN_DIR.\n${messageOf(error)}`,
      );
    }
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return join(cached, 'haproxy');
}

/** With lists and archives of its own, apt needs no root and changes nothing. It fetches the libraries that are missing too. */
async function unpack(staging: string): Promise<string> {
  const [lists, archives, root] = [join(staging, 'lists'), join(staging, 'archives'), join(staging, 'root')];
  for (const folder of [lists, archives]) await mkdir(join(folder, 'partial'), { recursive: true });
  const settings = [`Dir::State::Lists=${lists}`, `Dir::Cache=${staging}`, 'Debug::NoLocking=1'];
  const apt = (...args: string[]) => execa('apt-get', ['-qq', ...settings.flatMap((one) => ['-o', one]), ...args]);
  await apt('update');
  await apt('install', '--download-only', '--reinstall', '--no-install-recommends', 'haproxy');
  for (const file of await readdir(archives)) {
    if (file.endsWith('.deb')) await execa('dpkg-deb', ['--extract', join(archives, file), root]);
  }
  await writeFile(join(root, 'haproxy'), LAUNCHER, { mode: 0o755 });
  return root;
}
