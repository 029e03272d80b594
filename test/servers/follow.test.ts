import { Client, Connection } from '@temporalio/client';
import { expect, it, onTestFinished } from 'vitest';
import { Runs } from '../../client/runs.js';
import { SEARCH_ATTRIBUTES } from '../../core/run/names.js';
import { findProgram } from '../../worker/programs/find.js';
import { freePort, LOOPBACK } from '../../worker/programs/ports.js';
import { startProcess } from '../../worker/programs/process.js';
import { BY } from '../support/scene.js';

/** Temporal ends a long poll after 20 s, so anything that is kept for each one shows after minutes. Here it shows at once. */
async function connectWithShortPolls() {
  const port = await freePort();
  const server = startProcess(
    await findProgram('temporal'),
    [
      ...['server', 'start-dev', '--headless', `--ip=${LOOPBACK}`, `--port=${port}`, '--disable-config-file'],
      ...Object.values(SEARCH_ATTRIBUTES).map((name) => `--search-attribute=${name}=Keyword`),
      '--dynamic-config-value=frontend.enableServerVersionCheck=false',
      '--dynamic-config-value=history.longPollExpirationInterval="50ms"',
    ],
    { env: { TEMPORAL_VERSION_CHECK_DISABLED: 'true' } },
  );
  onTestFinished(() => server.stop(0));
  await server.ready(() => /Server: +\S+:\d+/.test(server.log()));
  const connection = await Connection.connect({ address: `${LOOPBACK}:${port}` });
  onTestFinished(() => connection.close());
  return new Client({ connection });
}

it('follows a long run without collecting listeners', async () => {
  const runs = new Runs(await connectWithShortPolls());
  const warnings: Error[] = [];
  const keep = (warning: Error) => void warnings.push(warning);
  process.on('warning', keep);
  onTestFinished(() => void process.off('warning', keep));
  const run = await runs.start({ kind: 'rollout', fleet: 'idle', selection: {}, overrides: [], requestedBy: BY.by });

  const leaving = new AbortController();
  let readings = 0;
  for await (const _ of runs.follow(run, { signal: leaving.signal, every: 50 })) if (++readings === 30) leaving.abort();

  expect(readings).toBe(30);
  expect(warnings.map(String)).toEqual([]);
});
