import { expect, it, onTestFinished } from 'vitest';
import { connect, UsageError } from '../../client/index.js';
import { useCluster } from '../support/cluster.js';
import { NEW_KERNEL, OLD_KERNEL } from '../support/reports.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const REASON = '=CHG-7 <b>"kernel"</b>';
const select = { kernelOlderThan: '6.8.0-52' };

it('shows who is due, tells the story of the run, and then proves that nobody is', async () => {
  const kernels = { old: OLD_KERNEL, fresh: NEW_KERNEL, odd: 'custom' };
  await Promise.all(Object.entries(kernels).map(([name, kernel]) => cluster.machines.add({ name, kernel })));
  cluster.machines.get('old').behaviour.nextKernel = NEW_KERNEL;
  const file = { policy: { notice: '1s' }, stages: [{ name: 'live', clusters: ['prod'], approval: true, soak: '1s' }] };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file });
  const env = { TEMPORAL_ADDRESS: temporal.address, TEMPORAL_CONFIG_FILE: `${scene.folder}/none.toml` };
  const fleet = await connect({ fleet: scene.name, user: 'pipeline', env });
  onTestFinished(fleet.close);
  const report = (...args: string[]) => scene.cli('report', '--kernel-older-than', select.kernelOlderThan, ...args);

  const [before] = await Promise.all([report('-o', 'json'), scene.worker()]);
  expect(before.code).toBe(3);
  expect(JSON.parse(before.stdout).nodes).toMatchObject([
    { cluster: 'prod', name: 'fresh', kernel: NEW_KERNEL, due: false, last: null },
    { name: 'odd', due: null, why: expect.stringContaining('cannot be compared') },
    { name: 'old', kernel: OLD_KERNEL, due: true, last: null },
  ]);
  await expect(fleet.report({ select: { ...select, selector: 'pool=typo' } })).rejects.toThrow(UsageError);

  const run = await fleet.rollout({ select, reason: REASON });
  await scene.until(run.id, ({ stages }) => stages[0]?.state === 'awaiting-approval');
  await run.approve({ reason: 'QA is well' });
  await run.result();

  const after = await fleet.report({ select });
  expect(after).toMatchObject({ isClear: false, counts: { nodes: 3, due: 0, unjudged: 1 } });
  expect(after.nodes[2]).toMatchObject({
    kernel: NEW_KERNEL,
    last: { run: run.id, outcome: 'done', finishedAt: expect.any(String), reason: REASON },
    rebootedAt: expect.any(String),
  });
  const story = await run.report();
  expect(story.nodes).toMatchObject([{ name: 'old', outcome: 'done', after: { kernel: NEW_KERNEL } }]);
  expect(story.untouched).toMatchObject([{ name: 'odd', why: expect.stringContaining('cannot be judged') }]);
  expect(story.waits.map(({ on }) => on)).toEqual([
    'approval of stage live',
    'the notice period',
    'the soak of stage live',
  ]);
  expect(await fleet.history({ run: `${run.id}-other` })).toEqual([]);

  await cluster.machines.remove('odd');
  const short = run.id.slice(-4);
  const [clear, page, history] = await Promise.all([
    report('-o', 'csv'),
    scene.cli('report', short, '-o', 'html'),
    scene.cli('history', '--run', short),
  ]);
  expect([clear.code, page.code, history.code]).toEqual([0, 0, 0]);
  expect(clear.stdout).toContain(`"'=CHG-7 <b>""kernel""</b>"`);
  expect(page.stdout).toMatch(/=CHG-7 &#60;b&#62;.*<td>old<\/td>.*class="reboot".*QA is well/s);
  expect(history.stdout).toContain(`${OLD_KERNEL} → ${NEW_KERNEL}  ${run.id}`);

  // A cluster that is silent may hold any number of due nodes.
  const partial = createScene({
    temporal,
    clusters: { prod: cluster, lost: cluster },
    file: { clusters: { lost: { context: 'missing' } } },
  });
  const silent = await partial.cli('report', '--kernel-older-than', select.kernelOlderThan);
  expect(silent).toMatchObject({ code: 4, stdout: expect.stringContaining('Incomplete: lost did not answer.') });
});
