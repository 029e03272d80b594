import { describe, expect, it, onTestFinished } from 'vitest';
import { RefusedError } from '../../core/errors.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { KubeApi } from '../../kubernetes/api/client.js';
import { loadAccess } from '../../kubernetes/api/kubeconfig.js';
import { podProvider } from '../../providers/pod/index.js';
import type { MachineSpec } from '../../sandbox/machine.js';
import { simulateRebootPods } from '../../sandbox/reboot-pods.js';
import { createPod, createServiceAccount } from '../../sandbox/workloads.js';
import { call } from '../support/azure.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { createScene, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const PODS = '/api/v1/namespaces/default/pods';
const ROLE = [{ apiGroups: [''], resources: ['pods'], verbs: ['create', 'get', 'list', 'delete'] }];
const READ_NODES = { apiGroups: [''], resources: ['nodes'], verbs: ['get'] };
const readNode = () => cluster.api.get<Node>('/api/v1/nodes/a');
const pods = () => cluster.api.list<Pod>(PODS);

async function scene(options: { rules?: object[]; namespace?: string; spec?: Partial<MachineSpec> } = {}) {
  const { rules = ROLE, namespace = 'default', spec } = options;
  const machine = await cluster.machines.add({ name: 'a', ...spec });
  const token = await createServiceAccount(cluster, 'worker', [...rules, READ_NODES]);
  const api = new KubeApi(loadAccess({ kubeconfig: cluster.kubeconfigFor(token) }));
  onTestFinished(() => api.close());
  await eventually(() => api.list(PODS));
  return { machine, node: await readNode(), ...podProvider({ type: 'pod', image: 'busybox', namespace }, api) };
}

describe('the pod provider', () => {
  it('maintains a tainted node with one reboot, and leaves no pod behind', async () => {
    const machine = await cluster.machines.add({ name: 'a', taints: [{ key: 'x', effect: 'NoExecute' }] });
    simulateRebootPods(cluster.machines);
    const file = { clusters: { metal: { provider: { type: 'pod', namespace: 'default' } } } };
    const fleet = createScene({ temporal, clusters: { metal: cluster }, file });
    await fleet.worker();
    cluster.faults.dropReply({ method: 'POST', path: /\/pods$/ });

    expect(statesOf(await fleet.maintain('a'))).toEqual({ a: 'done' });
    expect(machine.reboots).toHaveLength(1);
    expect(await pods()).toEqual([]);
  });

  it.each(['DiskPressure', 'PIDPressure'] as const)(
    'reboots a node under %s, which refuses other pods',
    async (pressure) => {
      const { machine, node, machines } = await scene();
      simulateRebootPods(cluster.machines);
      await machine.putUnder(pressure);
      const ordinary = await createPod(cluster, 'ordinary', {
        spec: { nodeName: 'a', tolerations: [{ operator: 'Exists' }] },
      });
      expect(ordinary.status).toMatchObject({ phase: 'Failed', reason: 'Evicted' });

      await machines.reboot(node, call);
      await eventually(() => machine.reboots.length === 1);
    },
  );

  it('does without the critical priority class where a quota forbids it, and the doctor says so', async () => {
    const { machine, node, machines, diagnose } = await scene();
    simulateRebootPods(cluster.machines);
    const quotas = '/api/v1/namespaces/default/resourcequotas';
    const matchExpressions = [{ scopeName: 'PriorityClass', operator: 'In', values: ['system-node-critical'] }];
    const hard = { pods: '0' };
    await cluster.api.create(quotas, {
      metadata: { name: 'none' },
      spec: { hard, scopeSelector: { matchExpressions } },
    });
    await cluster.api.patch(`${quotas}/none/status`, { status: { hard, used: hard } });
    await expect
      .poll(() => diagnose?.([node], call), { timeout: 30_000 })
      .toMatchObject([{ status: 'ok', message: expect.stringContaining('not as system-node-critical') }]);

    await machines.reboot(node, call);
    await eventually(() => machine.reboots.length === 1);
  });

  it('gives up on an image that cannot be pulled, and replaces a stuck pod on a retry in the same boot', async () => {
    const { machine, node, machines, diagnose } = await scene();
    expect(await diagnose?.([node], call)).toMatchObject([{ status: 'ok' }]);
    const { podStart } = cluster.timings;
    cluster.timings.podStart = 60_000;
    const operation = (await machines.reboot(node, call)) ?? '';
    const state = { waiting: { reason: 'ImagePullBackOff' } };
    const failure = await eventually(async () => {
      await cluster.api.patch(`${PODS}/${operation}/status`, {
        status: { containerStatuses: [{ name: 'reboot', state }] },
      });
      return machines.rebootFailure?.(node, operation, call);
    });
    expect(failure).toContain('cannot pull busybox');
    expect(await pods()).toEqual([]);

    await machines.reboot(node, call);
    const stuck = await pods();

    cluster.timings.podStart = podStart;
    simulateRebootPods(cluster.machines);
    await machines.reboot(node, call);
    await eventually(() => machine.reboots.length === 1);
    expect((await pods())[0]?.metadata.uid).not.toBe(stuck[0]?.metadata.uid);
    await machines.cleanUp?.(node, call);
    expect(await pods()).toEqual([]);
  });

  it('takes a missing right as a definite refusal, and the doctor finds it', async () => {
    const { node, machines, diagnose } = await scene({ rules: [{ ...ROLE[0], verbs: ['get', 'list'] }] });
    await expect(machines.reboot(node, call)).rejects.toMatchObject({
      transient: false,
      message: expect.stringContaining('cannot create resource'),
    });
    expect(await diagnose?.([node], call)).toMatchObject([{ status: 'failed' }]);
  });

  it('takes a denial by admission as a definite refusal', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'baseline' };
    await cluster.api.create('/api/v1/namespaces', { metadata: { name: 'strict', labels } });
    const { node, machines } = await scene({ namespace: 'strict' });
    const refusal = machines.reboot(node, call);
    await expect(refusal).rejects.toThrow(RefusedError);
    await expect(refusal).rejects.toThrow(/violates PodSecurity.*must exist and admit privileged pods/);
  });

  it('is an obstacle for a Windows node, and makes no pod for it', async () => {
    const { node, machines } = await scene({ spec: { os: 'windows' } });
    expect(machines.obstacle?.(node)?.code).toBe('not-linux');
    await expect(machines.reboot(node, call)).rejects.toThrow(RefusedError);
    expect(await pods()).toEqual([]);
  });
});
