// The user's state folder: the embedded server's database, and which processes use it.
import { chmodSync, lstatSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import envPaths from 'env-paths';
import * as z from 'zod';

const presenceSchema = z.object({
  pid: z.number(),
  fleet: z.string(),
  clusters: z.array(z.string()),
  /** By name, for those that it has reached. */
  identities: z.record(z.string(), z.string()).optional(),
  /** A `slipway worker`, which stays; not a command that serves its own run. */
  standing: z.boolean(),
});
export type Presence = z.infer<typeof presenceSchema>;

export function stateFolder(env: NodeJS.ProcessEnv): string {
  if (env.SLIPWAY_STATE_DIR) return env.SLIPWAY_STATE_DIR;
  if (env.XDG_STATE_HOME) return join(env.XDG_STATE_HOME, 'slipway');
  const paths = envPaths('slipway', { suffix: '' });
  // On Linux this library's log folder is the XDG state folder.
  return process.platform === 'linux' ? paths.log : paths.data;
}

const OUR_FILES = /^(temporal\.db.*|(server|key)\.json.*|worker\.log|workers|admitted)$/;

/** The folder may be an old one, or hold other things, so it is Slipway's own files that are closed to others. */
export function keepPrivate(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const path of readdirSync(folder).flatMap((name) => (OUR_FILES.test(name) ? join(folder, name) : []))) {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats && !stats.isSymbolicLink() && stats.mode & 0o077) chmodSync(path, stats.mode & 0o700);
  }
}

/** Tells other commands that this process serves these clusters. Returns the way to take that back. */
export function announceWorker(folder: string, presence: Omit<Presence, 'pid'>): () => void {
  mkdirSync(join(folder, 'workers'), { recursive: true, mode: 0o700 });
  const path = join(folder, 'workers', `${process.pid}.json`);
  writeRecord(path, { ...presence, pid: process.pid });
  return () => rmSync(path, { force: true });
}

export function liveWorkers(folder: string): Presence[] {
  const workers = join(folder, 'workers');
  mkdirSync(workers, { recursive: true, mode: 0o700 });
  return readdirSync(workers).flatMap((name) => {
    const presence = readRecord(join(workers, name), presenceSchema);
    if (presence && !isAlive(presence.pid)) rmSync(join(workers, name), { force: true });
    return presence && isAlive(presence.pid) ? presence : [];
  });
}

export function readRecord<T>(path: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

export function writeRecord(path: string, record: object): void {
  writeFileSync(`${path}.new`, JSON.stringify(record), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

export function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
