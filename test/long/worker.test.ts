import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { createDeployment } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, rebootCounts } from '../support/records.js';
import { BY, createScene, nodeIn, type Scene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

async function listeningWorker(scene: Scene) {
  const worker = scene.spawn(['worker'], { SLIPWAY_LISTEN: '127.0.0.1:0' });
  const [, port] = await worker.says(/"port":(\d+).*Worker started/);
  const get = (path: string) => fetch(`http://127.0.0.1:${port}${path}`);
  return { ...worker, get, scrape: async () => (await get('/metrics')).text() };
}

function sampleOf(scrape: string, metric: string, label: string) {
  const line = scrape.split('\n').find((it) => it.startsWith(`${metric}{`) && it.includes(label));
  return Number(line?.split(' ').at(-1));
}

it('counts what it does, logs an abort as no failure, and on SIGTERM completes its reboot call', async () => {
  await addNodes(cluster, 'a', 'b');
  await createDeployment(cluster, 'web', { prefer: 'a' });
  const scene = createScene({ temporal, clusters: { prod: cluster }, file: { policy: { reboot: { timeout: '1s' } } } });
  const worker = await listeningWorker(scene);
  expect([(await worker.get('/livez')).status, (await worker.get('/readyz')).status]).toEqual([200, 200]);

  const refusal = cluster.faults.throttle({ path: /\/eviction/ });
  const aborted = await scene.startMaintaining(['a']);
  await eventually(async () => sampleOf(await worker.scrape(), 'slipway_longest_wait_seconds', '"evict"') > 0);
  const whileWaiting = await worker.scrape();
  await scene.slipway.steer.abort(aborted, BY);
  await scene.result(aborted);
  refusal.remove();

  const scrape = await worker.scrape();
  expect(sampleOf(scrape, 'slipway_nodes_total', 'outcome="aborted"')).toBe(1);
  expect(sampleOf(scrape, 'slipway_nodes_total', 'outcome="done"')).toBe(0);
  expect(sampleOf(scrape, 'slipway_step_duration_seconds_count', 'step="cordon"')).toBe(1);
  expect(sampleOf(scrape, 'slipway_blocked_seconds_total', 'activity="evict"')).toBeGreaterThan(0);
  const { groups } = parse(readFileSync(new URL('../../deploy/alerts.yaml', import.meta.url), 'utf8'));
  for (const { expr } of groups[0].rules) expect(whileWaiting).toContain(`\n${/slipway_\w+/.exec(expr)}{`);

  // The intent is stored and the call is not yet made: a worker that left now would strand the node.
  cluster.machines.get('b').behaviour.neverReturns = true;
  const intent = cluster.faults.holdReply({ method: 'PATCH', path: /\/nodes\/b$/, body: 'bootId' });
  const run = await scene.startMaintaining(['b']);
  await intent.reached;
  const exit = worker.kill('SIGTERM');
  await worker.says(/Worker stopping/);
  expect([(await worker.get('/livez')).status, (await worker.get('/readyz')).status]).toEqual([200, 503]);
  intent.release();
  const { code, stderr } = await exit;

  expect(code).toBe(0);
  expect(rebootCounts(cluster)).toEqual({ a: 0, b: 1 });
  const lines = stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const warnings = lines.filter(({ level }) => level !== 'info').map(({ msg }) => msg);
  expect(warnings).toEqual([expect.stringContaining('Aborted by tester')]);
  expect(lines).toContainEqual(expect.objectContaining({ cluster: 'prod', node: 'b', run, activity: 'reboot' }));

  const successor = await scene.worker();
  expect(nodeIn(await scene.result(run), 'b')?.state).toBe('quarantined');
  expect(rebootCounts(cluster)).toEqual({ a: 0, b: 1 });
  expect(sampleOf(await successor.metrics(), 'slipway_nodes_in_budget', 'state="quarantined"')).toBe(1);
});
