import { Client, Connection } from '@temporalio/client';
import { expect, it, onTestFinished } from 'vitest';
import { Runs } from '../../client/runs.js';
import { SEARCH_ATTRIBUTES } from '../../core/run/names.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { findProgram } from '../../worker/programs/find.js';
import { freePort, LOOPBACK } from '../../worker/programs/ports.js';
import { startProcess } from '../../worker/programs/process.js';
import { useCluster } from '../support/cluster.js';
import { addNodes } from '../support/records.js';
import { BY, createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

function collectWarnings() {
  const warnings: string[] = [];
  const keep = ({ name, message }: Error) => name === 'MaxListenersExceededWarning' && warnings.push(message);
  process.on('warning', keep);
  onTestFinished(() => void process.off('warning', keep));
  return warnings;
}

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
  const warnings = collectWarnings();
  const run = await runs.start({ kind: 'rollout', fleet: 'idle', selection: {}, overrides: [], requestedBy: BY.by });

  const leaving = new AbortController();
  let readings = 0;
  for await (const _ of runs.follow(run, { signal: leaving.signal, every: 50 })) if (++readings === 30) leaving.abort();

  expect(readings).toBe(30);
  expect(warnings).toEqual([]);
});

it('drains a full node without its many requests being taken for a leak', async () => {
  await addNodes(cluster, 'a');
  await createDeployment(cluster, 'web', { replicas: 15 });
  await addNodes(cluster, 'b');
  const scene = createScene({ temporal, clusters: { dev: cluster } });
  await scene.worker();
  const warnings = collectWarnings();

  expect((await scene.maintain('a')).counts).toEqual({ done: 1 });
  expect(warnings).toEqual([]);
});
