// The guests' disk, built once from the recipe in image/ and kept in the cache.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { execa } from 'execa';
import { lock } from 'proper-lockfile';
import { SECOND } from '../../core/duration.js';
import { describeProgram } from '../../worker/programs/catalog.js';
import { findProgram } from '../../worker/programs/find.js';
import { contained } from './host.js';

export interface GuestImage {
  /** A raw ext4 file system. Guests never write to it. */
  disk: string;
  /** GRUB, which boots the kernel that it finds on the guest's disk. */
  loader: string;
}

/** The one container image that a guest has: Debian's static BusyBox. With no command, it waits. */
export const CONTAINER_IMAGE = 'sandbox.invalid/busybox:1';

/** On each guest: the package of a newer kernel than it first boots. */
export const KERNEL_UPDATE = '/var/cache/kernel-update.deb';

const RECIPE = fileURLToPath(new URL('image', import.meta.url));

/** Builds the image if the recipe has changed, which needs the network. Images of other recipes are removed. */
export async function findGuestImage(): Promise<GuestImage> {
  const images = resolve(process.env.SLIPWAY_CACHE_DIR || envPaths('slipway', { suffix: '' }).cache, 'guests');
  const folder = join(images, await digestOfRecipe());
  if (!existsSync(folder)) {
    await mkdir(images, { recursive: true });
    const unlock = await lock(images, { retries: { retries: 1800, factor: 1, minTimeout: SECOND } });
    try {
      if (!existsSync(folder)) await build(images, folder);
    } finally {
      await unlock();
    }
  }
  return { disk: join(folder, 'disk.img'), loader: join(folder, 'loader.img') };
}

async function build(images: string, folder: string): Promise<void> {
  const kubelet = await findProgram('kubelet');
  process.stderr.write(`Building the guests' disk in ${folder}\n`);
  for (const stale of await readdir(images)) await rm(join(images, stale), { recursive: true });
  const staging = `${folder}.partial`;
  await mkdir(staging);
  await execa(...contained(['sh', join(RECIPE, 'build.sh'), staging, kubelet]), { stdin: 'ignore' });
  await rename(staging, folder);
}

async function digestOfRecipe(): Promise<string> {
  const entries = await readdir(RECIPE, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  const hash = createHash('sha256').update(describeProgram('kubelet').bundle);
  for (const file of files.sort()) hash.update(relative(RECIPE, file)).update(await readFile(file));
  return hash.digest('hex').slice(0, 16);
}
