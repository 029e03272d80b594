import { expect, it, onTestFinished } from 'vitest';
import { nodeWorkflowId } from '../../core/run/names.js';
import { startAws } from '../../sandbox/aws/index.js';
import { useCluster } from '../support/cluster.js';
import { failPending } from '../support/pending.js';
import { ledgerOf } from '../support/records.js';
import { BY, createScene, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

it('moves a held instance into Standby and out again once each, though a worker is killed on both sides of each call', async () => {
  const aws = await startAws();
  onTestFinished(() => aws.close());
  const [a, b] = await Promise.all(['a', 'b'].map((name) => aws.launch(cluster.machines, name)));
  const workers = aws.addScalingGroup({ name: 'workers', instances: [a, b], minSize: 1 });
  const file = { clusters: { prod: { provider: { type: 'aws' } } } };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file, env: aws.env });
  const standing = () => [workers.members.get(a.id)?.state, workers.desired, workers.suspended.size];

  let worker = await scene.workerProcess();
  async function dieAround<T>(action: string, start: () => Promise<T>) {
    const holds = [false, true].map((afterActing) => aws.faults.hold(action, { afterActing }));
    const result = start();
    for (const hold of holds) {
      await hold.struck;
      await worker.kill('SIGKILL');
      worker = await scene.workerProcess();
      hold.lift();
      await failPending(temporal.client, nodeWorkflowId(scene.name, 'prod', 'a'));
    }
    return result;
  }

  const run = await dieAround('EnterStandby', () => scene.startMaintaining(['a'], { hold: true }));
  expect(statesOf(await scene.result(run))).toEqual({ a: 'held' });
  expect(standing()).toEqual(['Standby', 1, 0]);

  const subject = { fleet: scene.name, cluster: 'prod', node: 'a' };
  expect(await dieAround('ExitStandby', () => scene.slipway.steer.release(subject, BY))).toMatchObject({
    outcome: 'done',
  });
  expect(standing()).toEqual(['InService', 2, 0]);
  expect([workers.events, (await ledgerOf(cluster)).notes]).toEqual([[], {}]);
});
