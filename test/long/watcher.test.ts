import { expect, it, onTestFinished } from 'vitest';
import type { RunStatus } from '../../client/status.js';
import { startAws } from '../../sandbox/aws/index.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { startReceiver } from '../support/receiver.js';
import { addNodes } from '../support/records.js';
import { BY, createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';
import { rebootFromOutside, watcherOf } from '../support/watcher.js';

const cluster = useCluster();
const temporal = useTemporal();
const inventory = { interval: '500ms' };

function setImage(image: string) {
  const patch = [{ name: 'main', image }];
  return cluster.api.patch('/apis/apps/v1/namespaces/kube-system/deployments/coredns', {
    spec: { template: { spec: { containers: patch } } },
  });
}

it('reports an outside reboot, a new add-on image and a changed probe once each, and our own reboot as ours', async () => {
  const aws = await startAws({ timing: { checkInterval: 50, registrationDelay: 0, drainTime: 100 } });
  onTestFinished(() => aws.close());
  const { group } = await aws.scene(cluster.machines, { nodes: ['a', 'b'], service: 'default/web' });
  await Promise.all([createDeployment(cluster, 'web'), createDeployment(cluster, 'kube-system/coredns')]);
  await setImage('registry.example/coredns:v1');
  const webhook = await startReceiver();
  const freezes = [{ from: '2020-01-01', through: '2099-01-01', timezone: 'UTC' }];
  const scene = createScene({
    temporal,
    clusters: { dev: cluster },
    env: aws.env,
    file: {
      clusters: { dev: { provider: { type: 'aws' }, inventory, freezes } },
      stages: [{ name: 'dev', clusters: ['dev'], soak: '1h' }],
      notifications: [{ type: 'webhook', url: webhook.url }],
    },
  });
  const { report, status, looked } = watcherOf(scene);
  await scene.worker();
  expect((await scene.cli('schedule', 'apply')).stdout).toMatch(/create +dev\/inventory/);
  await looked();

  // The watcher looks all through our maintenance, and once for certain between the boot and the restore.
  cluster.machines.get('a').behaviour.nextKernel = '6.9.9';
  const uncordon = cluster.faults.hold({ method: 'PATCH', path: '/nodes/a', body: 'restoring', times: 1 });
  const run = await scene.start({ selection: { nodes: ['a'] }, overrides: ['freeze'], reason: 'test' });
  await uncordon.reached;
  await eventually(async () => (await report()).changes.length > 0);
  uncordon.release();
  await scene.until(run, ({ stages }) => stages[0]?.state === 'soaking');

  const denial = aws.faults.deny('DescribeTargetGroups');
  await eventually(async () => (await status())?.problem?.message.includes('Health probes could not be read'));
  denial.lift();
  await looked();
  expect(webhook.taken('cluster.changed')).toEqual([]);

  group.spec.healthCheckPort = 10256;
  await Promise.all([rebootFromOutside(cluster, 'b'), setImage('registry.example/coredns:v2')]);
  const message = 'Reboot Scheduled: Thu, 29 Oct 2099 14:34:26 GMT.';
  const conditions = [{ type: 'VMEventScheduled', status: 'True', message }];
  await cluster.api.patch('/api/v1/nodes/b/status', { status: { conditions } }, 'strategic-merge');
  await scene.until(run, ({ stages }) => stages[0]?.wait?.on.includes('restarted by an outside change in dev'));
  await looked();

  const [json, text, stock] = await Promise.all([
    scene.cli('changes', '-o', 'json', '--since', '1h'),
    scene.cli('changes', '--cluster', 'dev'),
    scene.cli('inventory'),
  ]);
  const { changes, upcoming } = JSON.parse(json.stdout) as Awaited<ReturnType<typeof report>>;
  expect(changes.map(({ kind, subject, bySlipway }) => `${kind} ${subject} ${bySlipway}`).sort()).toEqual([
    ...['add-on deployment/coredns false', 'kernel a true', 'probe default-web false'],
    ...['reboot a true', 'reboot b false'],
  ]);
  expect(changes.every(({ outsideWindow }) => outsideWindow)).toBe(true);
  expect(upcoming).toMatchObject([{ node: 'b', event: 'Reboot', notBefore: '2099-10-29T14:34:26.000Z' }]);
  expect(text.stdout).toMatch(/other +outside +add-on +deployment\/coredns +coredns:v1 → coredns:v2/);
  expect(stock.stdout).toMatch(/default-web +HTTP:10256/);
  const noticed = () => webhook.taken('cluster.changed').flatMap(({ body }) => body.data.changes ?? []);
  const surprises = changes.filter(({ bySlipway }) => !bySlipway).map(({ id }) => id);
  await expect
    .poll(() =>
      noticed()
        .map(({ id }) => id)
        .sort(),
    )
    .toEqual(surprises.sort());
  expect(webhook.taken('cluster.reboots-upcoming')).toHaveLength(1);
});

it('soaks a finished stage again before a retry goes on, if it was changed while the run stood still', async () => {
  const scene = createScene({
    temporal,
    clusters: { dev: cluster, prod: cluster },
    file: {
      clusters: { dev: { inventory }, prod: { context: 'never-reached' } },
      stages: [
        { name: 'dev', clusters: ['dev'], soak: '1s' },
        { name: 'prod', clusters: ['prod'], approval: true },
      ],
    },
  });
  const { report, looked } = watcherOf(scene);
  await Promise.all([addNodes(cluster, 'a'), scene.worker({ clusters: ['dev'] })]);
  await scene.slipway.schedules(readFleetFile(scene.path)).apply();
  const run = await scene.start();
  const awaitsApproval = ({ stages }: RunStatus) => stages[1]?.state === 'awaiting-approval';
  await scene.until(run, awaitsApproval);
  await scene.slipway.steer.abort(run, BY);
  await Promise.all([scene.result(run), looked()]);
  await rebootFromOutside(cluster, 'a');
  await eventually(async () => (await report()).changes.some(({ bySlipway }) => !bySlipway));
  await looked();

  await scene.slipway.steer.retry(run, BY);

  await scene.until(run, awaitsApproval);
  const { events } = await temporal.client.workflow.getHandle(run).fetchHistory();
  const activities = events?.map((event) => event.activityTaskScheduledEventAttributes?.activityType?.name);
  expect(activities).toContain('watchSoak');
});
