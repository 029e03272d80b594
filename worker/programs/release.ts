import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { chmod, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { promisify } from 'node:util';
import { MINUTE } from '../../core/duration.js';
import { messageOf } from '../../core/errors.js';
import type { Release } from './catalog.js';

const DOWNLOAD_TIMEOUT = 10 * MINUTE;

/** Puts a published program at `target`, whole and matching its checksum, or not at all. */
export async function downloadRelease(release: Release, target: string): Promise<void> {
  const name = posix.basename(release.url);
  const expected = checksumOf(name, await (await get(release.checksumUrl, MINUTE)).text());
  const staging = join(dirname(target), '.partial');
  await mkdir(staging, { recursive: true });
  try {
    const download = join(staging, name);
    await writeFile(download, (await get(release.url, DOWNLOAD_TIMEOUT)).body ?? '');
    if ((await sha256(download)) !== expected) throw new Error(`${name} does not match its published checksum`);
    if (release.member) await promisify(execFile)('tar', ['-xf', name, release.member], { cwd: staging });
    const program = join(staging, release.member ?? name);
    await chmod(program, 0o755);
    await rename(program, target);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

async function get(url: string, timeout: number): Promise<Response> {
  const response = await fetch(url, { signal: AbortSignal.timeout(timeout) }).catch((error: Error) => {
    throw new Error(`${url} did not answer (${messageOf(error.cause ?? error)})`);
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response;
}

function checksumOf(name: string, published: string): string {
  const entries = published.trim().split('\n');
  for (const [sum, file = name] of entries.map((entry) => entry.trim().split(/\s+\*?/))) {
    if (sum && file === name) return sum.toLowerCase();
  }
  throw new Error(`no checksum is published for ${name}`);
}

async function sha256(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}
