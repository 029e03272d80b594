import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../../client/index.js';
import { HOUR, MINUTE, timestamp } from '../../core/duration.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, rebootCounts } from '../support/records.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

it('keeps a node whose hook may take an hour for the next window, says when, and learns that it is quick', async () => {
  await addNodes(cluster, 'a', 'b');
  const began = Date.now();
  const clock = (from: number) => timestamp(began + from).slice(11, 16);
  const opens = `${timestamp(began + 21 * HOUR).slice(0, 16)}:00.000Z`;
  const file = {
    clusters: { prod: { windows: [{ start: clock(-3 * HOUR), end: clock(20 * MINUTE), timezone: 'UTC' }] } },
    hooks: { patch: { type: 'command', command: ['true'], timeout: '1h' } },
    policy: { hooks: { beforeReboot: ['patch'] } },
    stages: [{ name: 'live', clusters: ['prod'], approval: true, soak: '2h' }],
  };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file });
  const env = { TEMPORAL_ADDRESS: temporal.address, TEMPORAL_CONFIG_FILE: `${scene.folder}/none.toml` };
  const fleet = await connect({ fleet: scene.name, env });
  onTestFinished(fleet.close);
  const planned = async (...args: string[]) => JSON.parse((await scene.cli('plan', '-o', 'json', ...args)).stdout);
  const minutesUntil = (time: string | null | undefined, from = Date.now()) => (Date.parse(time) - from) / MINUTE;

  const [plan, waived] = await Promise.all([planned(), planned('--ignore-window'), scene.worker()]);
  expect(plan.forecast.stages).toMatchObject([{ name: 'live', startsAt: opens }]);
  expect(minutesUntil(plan.forecast.endsAt, Date.parse(opens))).toBe(2 * 64 + 120);
  expect(minutesUntil(waived.forecast.stages[0].startsAt)).toBeLessThanOrEqual(0);
  expect((await fleet.plan()).forecast).toEqual(plan.forecast);

  const run = await fleet.rollout();
  const foreseen = () => eventually(async () => (await run.status()).forecast?.endsAt, { pause: 500 });
  expect(await foreseen()).toBe(plan.forecast.endsAt);
  await scene.until(run.id, ({ stages }) => stages[0]?.state === 'awaiting-approval');
  await run.approve();
  await scene.until(run.id, ({ stages }) => stages[0]?.clusters[0]?.wait?.until === opens);
  expect(await foreseen()).toBe(plan.forecast.endsAt);
  expect((await scene.cli('status', run.id)).stdout).toMatch(/Forecast: it ends .*prod waits for a window/s);
  expect(rebootCounts(cluster)).toEqual({ a: 0, b: 0 });
  await run.abort();
  await run.result();

  await (await fleet.maintain({ cluster: 'prod', nodes: ['a'], ignore: ['window'], reason: 'to learn' })).result();
  await eventually(async () => (await fleet.plan()).clusters[0]?.nodes[1]?.estimate < MINUTE, { pause: 1000 });
  const [learned] = await Promise.all([planned('b'), scene.maintain('b')]);
  expect(minutesUntil(learned.forecast.endsAt)).toBeLessThan(1);
  expect(rebootCounts(cluster)).toEqual({ a: 1, b: 1 });
});
