import { expect, it } from 'vitest';
import { observe, runWithFaults } from '../../bench/faults/trial.js';
import { createDeployment, POD_BEHAVIOUR } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { BY } from '../support/scene.js';

const BROKEN_WORKER = new URL('../support/broken-worker.ts', import.meta.url);

/** These have tests of their own, and would double the time of this one. */
const SLOW_TO_HEAL = ['workflow reset', 'workflow terminated', 'clock skewed'];

const cluster = useCluster();

it('keeps its promises while workers, servers and replies are lost', { timeout: 240_000 }, async () => {
  const findings = await runWithFaults(cluster, { size: 12, seed: 1, without: SLOW_TO_HEAL });

  expect(findings).toMatchObject({ violations: [], unended: [], crashes: [], traffic: { failures: [] } });
  expect(findings.faults).toMatchObject({
    'worker killed': 1,
    'Temporal restarted': 1,
    'API server restarted': 1,
    'run aborted': 1,
  });
  expect(findings.faults['Kubernetes reply dropped']).toBeGreaterThan(0);
  expect(findings.overlapping).toBeGreaterThan(0);
  expect(findings.traffic.counts.sent).toBeGreaterThan(100);
  // A worker that dies between a reboot's intent and its call rightly leaves that node quarantined.
  expect(findings.maintenances.filter(({ outcome }) => outcome === 'done').length).toBeGreaterThanOrEqual(10);
});

it('has a checker that catches each broken step, and blames no sound one', async () => {
  const setup = { nodes: 7, budget: 2, cordoned: 'node-7', workers: 1, worker: BROKEN_WORKER };
  const { violations } = await observe(cluster, setup, async ({ operators, group }) => {
    // Long enough for the nodes to overlap, and for a hasty cordon to fall within it, on a slow machine too.
    group.balancer.timing.drainTime = 4000;
    cluster.machines.get('node-2').behaviour.bootTime = 4000;
    cluster.machines.get('node-3').behaviour.rebootDelay = 60_000;
    const slow = { annotations: { [POD_BEHAVIOUR.startDelay]: '60s' } };
    await cluster.api.patch('/api/v1/namespaces/default/pods/proxy-node-5', { metadata: slow });
    await createDeployment(cluster, 'shop/local', { prefer: 'node-3' });
    await operators.maintain(['node-1', 'node-2', 'node-3', 'node-4', 'node-5', 'node-6']);
    return {};
  });

  const others = violations.filter(({ promise }) => promise !== 'one budget');
  expect(new Set(others.map(({ node, promise }) => `${node}: ${promise}`))).toEqual(
    new Set([
      'node-1: traffic first',
      'node-2: at most one reboot',
      'node-3: empty before the reboot',
      'node-3: undo recorded first',
      'node-3: reboot proven',
      'node-3: done means well',
      'node-4: put back',
      'node-5: done means well',
      'node-6: put back',
      'node-6: true reports',
    ]),
  );
  expect(violations.length).toBeGreaterThan(others.length);
});

it('has a checker that catches too many nodes ahead, and one that is left out of its balancer', async () => {
  const setup = { nodes: 5, budget: 2, drainAhead: 1, cordoned: 'node-5', workers: 1, worker: BROKEN_WORKER };
  const { violations } = await observe(cluster, setup, async ({ operators, group, slipway }) => {
    const first = cluster.machines.get('node-1');
    first.behaviour.neverReturns = true;
    const runs = [operators.maintain(['node-1'])];
    await eventually(() => !first.up);
    runs.push(operators.maintain(['node-2', 'node-3']));
    await eventually(() => ['node-2', 'node-3'].every((node) => group.stateOf(node) === 'absent'));
    await slipway.steer.abort(operators.going[1], BY);
    await runs[1];
    first.powerOn();
    await runs[0];
    return {};
  });

  const blamed = (rule: string) => violations.filter(({ promise }) => promise === rule).map(({ node }) => node);
  expect(blamed('few ahead').length).toBeGreaterThan(0);
  expect(blamed('back in its balancer')).toEqual(['node-2']);
  expect(violations.filter(({ node }) => node === 'node-1')).toEqual([]);
});
