import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmod, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { promisify } from 'node:util';
import fetch from 'node-fetch';
import { MINUTE } from '../../core/duration.js';
import { RoutingAgent } from '../../core/routing-agent.js';
import type { Release } from './catalog.js';

const DOWNLOAD_TIMEOUT = 10 * MINUTE;

/** Puts a published program at `target`, whole and matching its checksum, or not at all. */
export async function downloadRelease(release: Release, target: string): Promise<void> {
  const name = posix.basename(release.url);
  const expected = checksumOf(name, (await download(release.checksumUrl, MINUTE)).toString());
  const content = await download(release.url, DOWNLOAD_TIMEOUT);
  const actual = createHash('sha256').update(content).digest('hex');
  const staging = join(dirname(target), '.partial');
  await mkdir(staging, { recursive: true });
  try {
    if (actual !== expected) throw new Error(`${name} does not match its published checksum`);
    await writeFile(join(staging, name), content);
    if (release.member) await promisify(execFile)('tar', ['-xf', name, release.member], { cwd: staging });
    const program = join(staging, release.member ?? name);
    await chmod(program, 0o755);
    await rename(program, target);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

async function download(url: string, timeout: number): Promise<Buffer> {
  const response = await fetch(url, { agent: new RoutingAgent(), timeout });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.buffer();
}

function checksumOf(name: string, published: string): string {
  const entries = published.trim().split('\n');
  for (const [sum, file = name] of entries.map((entry) => entry.trim().split(/\s+\*?/))) {
    if (sum && file === name) return sum.toLowerCase();
  }
  throw new Error(`no checksum is published for ${name}`);
}
