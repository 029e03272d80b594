import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { UsageError } from '../../../core/errors.js';
import { listen, shut } from '../../../sandbox/loopback.js';
import type { Program } from '../../../worker/programs/catalog.js';
import { findProgram } from '../../../worker/programs/find.js';

const TOOL: Program = { name: 'tool', bundle: 'tool-1', condaPackages: ['tool=1'], advice: 'Install Tool' };

let root: string;
let progress: string[];

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'slipway-programs-'));
  progress = [];
  return () => rmSync(root, { recursive: true });
});

function find(program: Program, env: NodeJS.ProcessEnv = {}): Promise<string> {
  const settings = { PATH: join(root, 'path'), SLIPWAY_CACHE_DIR: join(root, 'cache'), ...env };
  return findProgram(program, { env: settings, progress: (line) => progress.push(line) });
}

function script(path: string, body = 'echo works'): string {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
  return join(root, path);
}

it('prefers SLIPWAY_BIN_DIR to PATH', async () => {
  const [onPath, chosen] = [script('path/tool'), script('chosen/tool')];
  expect(await find(TOOL)).toBe(onPath);
  expect(await find(TOOL, { SLIPWAY_BIN_DIR: dirname(chosen) })).toBe(chosen);
  expect(progress).toEqual([]);
});

it('says what to install when it has nowhere to fetch from', async () => {
  await expect(find(TOOL)).rejects.toThrow(UsageError);
  await expect(find(TOOL)).rejects.toThrow(/Install Tool and put it on PATH.*micromamba/);
});

describe('with a conda client', () => {
  const conda = (ending: string) =>
    script('path/micromamba', `echo "$@" >> ${root}/calls; mkdir -p "$5/bin"; cp "$0" "$5/bin/tool"; ${ending}`);
  const calls = () => readFileSync(join(root, 'calls'), 'utf8').trim().split('\n');

  it('installs once from conda-forge alone, however many ask', async () => {
    conda('sleep 0.2');
    const paths = await Promise.all([find(TOOL), find(TOOL), find(TOOL)]);
    expect(new Set(paths).size).toBe(1);
    expect(calls()).toEqual([expect.stringMatching(/--override-channels --channel conda-forge tool=1$/)]);
    expect(progress).toHaveLength(1);
  });

  it('reports a failed installation, and does not use what it left', async () => {
    conda('echo "disk full" >&2; exit 1');
    await expect(find(TOOL)).rejects.toThrow('Tried conda-forge: disk full');
    await expect(find(TOOL)).rejects.toThrow('Tried conda-forge: disk full');
  });

  it('installs again after an installation that was killed', async () => {
    script('cache/programs/tool-1/conda/bin/tool');
    conda('');
    await find(TOOL);
    expect(calls()).toHaveLength(1);
  });
});

describe("from its makers' release", () => {
  const sha256 = (content: Buffer) => createHash('sha256').update(content).digest('hex');

  async function publish(name: string, content: Buffer, sums: string, member?: string): Promise<Program> {
    const server = createServer(({ url }, response) => response.end(url === '/sums' ? sums : content));
    const base = `http://127.0.0.1:${await listen(server)}`;
    onTestFinished(() => shut(server));
    return { ...TOOL, release: { url: `${base}/${name}`, checksumUrl: `${base}/sums`, member } };
  }

  it('unpacks an archive that matches its line in the checksum list', async () => {
    script('build/v1/tool');
    const archive = execFileSync('tar', ['-czf', '-', 'v1'], { cwd: join(root, 'build') });
    const sums = `${'0'.repeat(64)}  other.tar.gz\n${sha256(archive)}  tool.tar.gz\n`;
    const path = await find(await publish('tool.tar.gz', archive, sums, 'v1/tool'));
    expect(execFileSync(path, { encoding: 'utf8' })).toBe('works\n');
    expect(await find(TOOL)).toBe(path);
  });

  it('takes a bare program with a bare checksum, after conda has failed', async () => {
    script('path/conda', 'exit 1');
    const content = readFileSync(script('build/tool'));
    const path = await find(await publish('tool', content, sha256(content)));
    expect(execFileSync(path, { encoding: 'utf8' })).toBe('works\n');
  });

  it('keeps nothing of a download that does not match', async () => {
    const program = await publish('tool', Buffer.from('cut sho'), sha256(Buffer.from('cut short')));
    await expect(find(program)).rejects.toThrow('does not match its published checksum');
    expect(readdirSync(join(root, 'cache/programs/tool-1/release'))).toEqual([]);
  });
});
