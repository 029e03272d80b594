import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { findProgram } from '../../worker/programs/find.js';

export const CHART = fileURLToPath(new URL('../../deploy/chart', import.meta.url));

const REQUIRED = {
  image: { repository: 'slipway' },
  temporal: { address: 'temporal:7233' },
  fleet: { version: 1, name: 'shop', clusters: { prod: {} } },
};

/** Runs Helm with these values over the required ones. Its home is empty, so it knows none of the user's clusters. */
export async function helm(args: string[], values: object = {}) {
  const home = mkdtempSync(join(tmpdir(), 'slipway-helm-'));
  writeFileSync(join(home, 'values.json'), JSON.stringify({ ...REQUIRED, ...values }));
  const options = { cwd: home, env: { HOME: home }, extendEnv: false };
  try {
    return (await execa(await findProgram('helm'), [...args, '--values', 'values.json'], options)).stdout;
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
