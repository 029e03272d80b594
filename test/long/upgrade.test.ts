import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../../client/index.js';
import { clusterWorkflowId, nodeWorkflowId } from '../../core/run/names.js';
import { useClusters } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { ledgerOf } from '../support/records.js';
import { resetWorkflow } from '../support/reset.js';
import { BY, createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';
import { AKS_UPGRADE, GOVERNMENT, startClouds, UPGRADE } from '../support/upgrades.js';

const [qa, prod] = useClusters(2);
const temporal = useTemporal();

const UPDATE = 'UpdateNodegroupVersion';

it('asks AKS and EKS once each, with a worker killed before the request and after it, and before and after a stop', async () => {
  const { aws, azure, addAks, addEks, env } = await startClouds();
  const [aks, eks] = await Promise.all([addAks(qa, { system: 1 }), addEks(prod, { apps: 1 })]);
  const [pool, group] = [aks.pool(), eks.groups[0]];
  aks.controlPlane = '1.34.2';
  eks.version = '1.34';
  pool.behaviour.isHeld = true;
  const file = { clusters: { qa: GOVERNMENT }, policy: { reboot: { timeout: '3s' } } };
  const scene = createScene({ temporal, clusters: { qa, prod }, file, env });

  const recorded = [qa, prod].map(({ faults }) => faults.holdReply({ path: 'slipway-ledger', body: 'baseline' }));
  let worker = await scene.workerProcess();
  const run = await scene.start({ upgrade: { kubernetes: '1.34' } });
  const killAnd = async (prepare: () => void) => {
    await worker.kill('SIGKILL');
    prepare();
    worker = await scene.workerProcess();
  };
  await Promise.all(recorded.map(({ reached }) => reached));
  await killAnd(() => {
    for (const hold of recorded) hold.drop();
    expect([azure.callsTo(AKS_UPGRADE), aws.callsTo(UPDATE)]).toEqual([[], []]);
    azure.inject({ on: AKS_UPGRADE, acts: true });
    aws.faults.hold(UPDATE, { afterActing: true });
  });
  await eventually(() => pool.upgrades.length + group.updates.length === 2, { timeout: 60_000 });
  await killAnd(() => {});
  await scene.until(run, ({ counts }) => counts.done === 1);

  // The first stop never arrives, and the reply to the second is lost.
  azure.inject({ on: /abort$/ });
  azure.inject({ on: /abort$/, acts: true });
  await scene.slipway.steer.abort(run, BY);
  await eventually(() => azure.callsTo(/abort$/).length === 2, { timeout: 60_000 });
  await killAnd(() => {});
  expect(await scene.result(run)).toMatchObject({ state: 'aborted', counts: { done: 1, aborted: 1 } });
  expect([azure.callsTo(AKS_UPGRADE).length, azure.callsTo(/abort$/).length, aws.callsTo(UPDATE).length]).toEqual([
    1, 2, 1,
  ]);

  pool.behaviour.isHeld = false;
  await scene.slipway.steer.retry(run, BY);
  expect(await scene.result(run)).toMatchObject({ state: 'done', counts: { done: 2 } });
  expect([pool.kubernetes, group.version]).toEqual(['1.34.2', '1.34']);
}, 180_000);

it('asks nothing in a freeze, halts on the failure that AKS reports, and finishes from the command line', async () => {
  const { azure, addAks, env } = await startClouds();
  const pool = (await addAks(qa, { system: 2 })).pool();
  pool.behaviour.fails = 'Drain node failed.';
  const file = { clusters: { qa: GOVERNMENT }, policy: { notice: '1s' } };
  const scene = createScene({ temporal, clusters: { qa }, file, env });
  await scene.worker();
  const frozen = await scene.cli('freeze', 'add', '--reason', 'audit', '-o', 'json');
  const run = await scene.start(UPGRADE);
  await scene.until(run, ({ stages }) => stages[0]?.clusters[0]?.wait?.on.includes('freeze'));
  expect(azure.callsTo(AKS_UPGRADE)).toEqual([]);
  await scene.cli('freeze', 'remove', /"id": "(.+?)"/.exec(frozen.stdout)?.[1] ?? '');
  expect(await scene.result(run)).toMatchObject({
    state: 'halted',
    message: expect.stringContaining('Drain node failed'),
  });

  expect(await scene.cli('upgrade', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('AKS upgraded it'),
  });
  expect(await scene.cli('upgrade', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('no pool is due'),
  });
  expect(await scene.cli('upgrade', '--kubernetes', 'latest')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('1.34'),
  });
  expect([pool.upgrades.length, pool.provisioningState]).toEqual([2, 'Succeeded']);
});

it('asks once for a pool whose workflows are reset, and never for one that is skipped', async () => {
  const { azure, addAks, env } = await startClouds();
  const aks = await addAks(qa, { system: 1, apps: 1 });
  const pools = ['system', 'apps'].map((name) => aks.pool(name));
  for (const pool of pools) pool.behaviour.isHeld = true;
  const scene = createScene({ temporal, clusters: { qa }, file: { clusters: { qa: GOVERNMENT } }, env });
  await scene.worker();
  const run = await scene.start(UPGRADE);
  const first = await eventually(() => pools.find(({ isBusy }) => isBusy));
  const [asked, spared] = (first === pools[0] ? ['system', 'apps'] : ['apps', 'system']).map((name) => `pool/${name}`);
  await scene.until(run, (status) => nodeIn(status, asked)?.step === 'upgrade');

  await resetWorkflow(temporal.client, nodeWorkflowId(scene.name, 'qa', asked));
  await resetWorkflow(temporal.client, clusterWorkflowId(run, 'qa'));
  await scene.until(run, (status) => nodeIn(status, asked)?.step === 'upgrade');
  await scene.slipway.steer.skip(run, spared, BY);
  first.behaviour.isHeld = false;
  expect(statesOf(await scene.result(run))).toEqual({ [asked]: 'done', [spared]: 'skipped' });
  expect(azure.callsTo(AKS_UPGRADE)).toHaveLength(1);
  expect((await ledgerOf(qa)).upgrade).toBeUndefined();
});

it('pushes the calendar once, and the doctor finds drift and a PROD that comes first', async () => {
  const { azure, addAks, env } = await startClouds();
  const [, aks] = await Promise.all([addAks(qa, { system: 1 }), addAks(prod, { system: 1 })]);
  const on = (...days: string[]) => ({
    ...GOVERNMENT,
    windows: [{ days, start: '01:00', end: '07:00', timezone: 'Europe/Zurich' }],
  });
  const stages = ['qa', 'prod'].map((name) => ({ name, clusters: [name] }));
  const file = { stages, clusters: { qa: on('tue'), prod: on('mon', 'thu') } };
  const scene = createScene({ temporal, clusters: { qa, prod }, file, env });
  const writes = () => azure.callsTo(/^PUT/).length;
  const warnings = async () => {
    const { clusters } = JSON.parse((await scene.cli('doctor', '--cluster', 'qa,prod', '-o', 'json')).stdout);
    const own = clusters[1].findings.filter(({ check }) => /^(Planned|Order)/.test(check));
    return own.map(({ status, check }) => `${status} ${check}`);
  };

  expect(await scene.cli('calendar', 'push', '--dry-run')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Narrower'),
  });
  expect([(await scene.cli('calendar', 'push')).code, writes()]).toEqual([2, 0]);
  expect(await scene.cli('calendar', 'push', '--yes')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Wrote 6'),
  });
  expect(await scene.cli('calendar', 'push')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Nothing to change'),
  });
  expect([writes(), await warnings()]).toEqual([6, ['ok Planned maintenance']]);

  const window = aks.maintenance.get('default')?.maintenanceWindow;
  expect(window?.schedule).toMatchObject({ weekly: { dayOfWeek: 'Thursday' } });
  Object.assign(window ?? {}, { schedule: { weekly: { intervalWeeks: 1, dayOfWeek: 'Monday' } } });
  expect(await warnings()).toEqual(['warning Planned maintenance', 'warning Order of the stages']);

  await scene.worker();
  const fleet = await connect({ fleet: scene.name, env: { TEMPORAL_ADDRESS: temporal.address } });
  onTestFinished(fleet.close);
  const { clusters } = await fleet.pushCalendar({ clusters: ['prod'] });
  expect([clusters[0]?.schedules.map(({ action }) => action), writes()]).toEqual([
    ['update', 'unchanged', 'unchanged'],
    7,
  ]);
  expect((await scene.cli('calendar', '--cluster', 'qa')).stdout).toContain('Tue');
});
