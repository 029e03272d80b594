// The embedded Temporal server. It has one owner per state folder, and other commands attach to it.

import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lock } from 'proper-lockfile';
import * as z from 'zod';
import { DAY, SECOND } from '../core/duration.js';
import { messageOf } from '../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../core/run/names.js';
import { findProgram } from './programs/find.js';
import { isFree, LOOPBACK } from './programs/ports.js';
import { isAlive, keepPrivate, readRecord, writeRecord } from './state-folder.js';
import { startTemporalServer, type TemporalServer } from './temporal-server.js';
import type { Keyring } from './trust/codec.js';
import { openKeyring } from './trust/keyring.js';

export interface Embedded {
  address: string;
  uiUrl?: string;
  keyring: Keyring;
  close(): Promise<void>;
}

const START_AGAIN = 'Stop this command and repeat it, or put the nodes back with slipway recover.';
const RETENTION = 400 * DAY;
const ownerSchema = z.object({ pid: z.number(), port: z.number(), uiUrl: z.string().optional() });

export function hasEmbeddedData(folder: string): boolean {
  return existsSync(databaseIn(folder));
}

/** Attaches to the folder's server, or starts it. Should it die or its owner leave, this process starts it at the same address. */
export async function openEmbedded(folder: string): Promise<Embedded> {
  keepPrivate(folder);
  let { owner, keyring, server } = await attachOrStart(folder);
  const closing = new AbortController();
  const standingBy = (async () => {
    let told: string | undefined;
    const tell = (news: string) => {
      if (news !== told) process.stderr.write(`${news}\n`);
      told = news;
    };
    for (;;) {
      await sleep(SECOND / 2, undefined, { signal: closing.signal });
      if (await isServing(folder)) continue;
      if (server) tell('The embedded Temporal server has died, and is started again.');
      await server?.stop();
      server = undefined;
      try {
        const next = await attachOrStart(folder);
        server = next.server;
        told = undefined;
        if (next.owner.port !== owner.port) tell(`The embedded Temporal server has lost its port. ${START_AGAIN}`);
      } catch (error) {
        tell(`The embedded Temporal server does not start, so no work goes on. ${messageOf(error)}\n${START_AGAIN}`);
      }
    }
  })().catch(() => {});

  return {
    address: `${LOOPBACK}:${owner.port}`,
    uiUrl: owner.uiUrl,
    keyring,
    async close() {
      closing.abort();
      await standingBy;
      await server?.stop();
    },
  };
}

async function attachOrStart(
  folder: string,
): Promise<{ owner: z.infer<typeof ownerSchema>; keyring: Keyring; server?: TemporalServer }> {
  // Installing may take minutes, which is too long to hold the lock.
  if (!(await isServing(folder))) await findProgram('temporal');
  const release = await lock(folder, {
    lockfilePath: join(folder, 'server.lock'),
    retries: { retries: 600, factor: 1, minTimeout: 100 },
    onCompromised: () => {},
  });
  try {
    const former = readOwner(folder);
    if (former && (await isServing(folder)))
      return { owner: former, keyring: await openKeyring(folder, `${LOOPBACK}:${former.port}`, true) };
    const port = former && (await becomesFree(former.port)) ? former.port : undefined;
    const hasPast = hasEmbeddedData(folder);
    const isNew = !hasPast || !former;
    const server = await startTemporalServer({
      databaseFile: databaseIn(folder),
      ui: true,
      cloudLimits: false,
      port,
      searchAttributes: Object.values(SEARCH_ATTRIBUTES),
      retention: isNew ? RETENTION : undefined,
    });
    const owner = { pid: process.pid, port: Number(server.address.split(':')[1]), uiUrl: server.uiUrl };
    const keyring = await openKeyring(folder, server.address, hasPast).catch(async (error) => {
      await server.stop();
      throw error;
    });
    writeRecord(join(folder, 'server.json'), owner);
    return { owner, keyring, server };
  } finally {
    await release().catch(() => {});
  }
}

async function isServing(folder: string): Promise<boolean> {
  const owner = readOwner(folder);
  return owner !== undefined && isAlive(owner.pid) && (await accepts(owner.port));
}

/** A killed owner's server follows it within moments. */
async function becomesFree(port: number): Promise<boolean> {
  for (let attempt = 0; attempt < 30 && !(await isFree(port)); attempt++) await sleep(100);
  return isFree(port);
}

function accepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK, () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}

function readOwner(folder: string) {
  return readRecord(join(folder, 'server.json'), ownerSchema);
}

function databaseIn(folder: string): string {
  return join(folder, 'temporal.db');
}
