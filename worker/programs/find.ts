import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { lock } from 'proper-lockfile';
import which from 'which';
import { SECOND } from '../../core/duration.js';
import { messageOf, UsageError } from '../../core/errors.js';
import { describeProgram, fileNameOf, type Program, type ProgramName } from './catalog.js';
import { startProcess } from './process.js';

export interface FindOptions {
  env?: NodeJS.ProcessEnv;
  /** Told before anything slow. The default writes to stderr. */
  progress?: (line: string) => void;
}

interface Source {
  label: string;
  install(): Promise<void>;
}

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
/** Conda writes its folder's path into scripts, so the folder cannot be renamed into place. This file ends the job. */
const COMPLETE = '.complete';

/** The path of a program: from `SLIPWAY_BIN_DIR`, PATH or the cache, into which it is installed if need be. */
export async function findProgram(name: ProgramName | Program, options: FindOptions = {}): Promise<string> {
  const { env = process.env, progress = (line) => process.stderr.write(`${line}\n`) } = options;
  const program = typeof name === 'string' ? describeProgram(name) : name;
  const cache = env.SLIPWAY_CACHE_DIR || envPaths('slipway', { suffix: '' }).cache;
  const folder = resolve(cache, 'programs', program.bundle);
  const found = firstIn([env.SLIPWAY_BIN_DIR, env.PATH], program.name) ?? cached(program, folder);
  if (found) return found;

  const unlock = await lockFolder(folder);
  try {
    return cached(program, folder) ?? (await install(program, folder, { env, progress }));
  } finally {
    await unlock();
  }
}

async function install(program: Program, folder: string, { env, progress }: Required<FindOptions>): Promise<string> {
  const failures: string[] = [];
  for (const source of sourcesOf(program, folder, env)) {
    progress(`Installing ${program.name} from ${source.label} into ${folder}`);
    try {
      await source.install();
      const path = cached(program, folder);
      if (path) return path;
      throw new Error('the program was not in it');
    } catch (error) {
      failures.push(`\n  Tried ${source.label}: ${messageOf(error)}`);
    }
  }
  throw new UsageError(
    `${program.name} is not installed, and Slipway could not fetch it. ${program.advice} and put it on PATH or in ` +
      `SLIPWAY_BIN_DIR, or install micromamba and try again.${failures.join('')}`,
  );
}

function sourcesOf(program: Program, folder: string, env: NodeJS.ProcessEnv): Source[] {
  const { release, name } = program;
  const conda = CONDA_CLIENTS.map((client) => firstIn([env.PATH], client)).find(Boolean);
  const sources: Source[] = [];
  if (conda) sources.push({ label: 'conda-forge', install: () => condaCreate(conda, program, folder, env) });
  if (release) {
    const target = join(folder, 'release', fileNameOf(name));
    // Most commands find their program, and should not wait for a downloader to load.
    const install = async () => (await import('./release.js')).downloadRelease(release, target);
    sources.push({ label: new URL(release.url).host, install });
  }
  return sources;
}

async function condaCreate(conda: string, program: Program, folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const prefix = join(folder, 'conda');
  const clear = () => rm(prefix, { recursive: true, force: true });
  await clear();
  const create = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const client = startProcess(conda, [...create, ...program.condaPackages], { env });
  if ((await client.exited) === 0) return writeFile(join(prefix, COMPLETE), '');
  await clear();
  throw new Error(client.log().trim().split('\n').slice(-3).join(' '));
}

function cached(program: Program, folder: string): string | undefined {
  const prefix = join(folder, 'conda');
  const complete = existsSync(join(prefix, COMPLETE));
  const conda = complete ? ['bin', 'Library/bin', 'Scripts'].map((bin) => join(prefix, bin)) : [];
  return firstIn([...conda, join(folder, 'release')], program.name);
}

async function lockFolder(folder: string): Promise<() => Promise<void>> {
  try {
    await mkdir(folder, { recursive: true });
    return await lock(folder, { retries: { retries: 3600, factor: 1, minTimeout: SECOND / 4 } });
  } catch (error) {
    throw new UsageError(
      `Cannot install into ${folder}: ${messageOf(error)}. Set SLIPWAY_CACHE_DIR to another folder.`,
    );
  }
}

/** Each place is a folder, or a list of them like PATH. An empty one does not mean the working folder. */
function firstIn(places: (string | undefined)[], name: string): string | undefined {
  const folders = places.flatMap((place) => place?.split(delimiter) ?? []).filter(Boolean);
  const found = folders.map((folder) => which.sync(resolve(folder, fileNameOf(name)), { nothrow: true }));
  return found.find(Boolean) ?? undefined;
}
