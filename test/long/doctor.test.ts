import { existsSync } from 'node:fs';
import { expect, it } from 'vitest';
import type { Finding } from '../../client/doctor/finding.js';
import { simulateRebootPods } from '../../sandbox/reboot-pods.js';
import {
  createDaemonSet,
  createDeployment,
  createPdb,
  createServiceAccount,
  createStatefulSet,
} from '../../sandbox/workloads.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import { freePort } from '../../worker/programs/ports.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, patchNode, rebootCounts } from '../support/records.js';
import { allRights } from '../support/rights.js';
import { createScene, nodeIn, type Scene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const RIGHTS = allRights('kube-system', 'kube-system');

/** A kubeconfig with exactly these features' rights, each in its own namespace. */
async function accountWith(...features: string[]) {
  const rulesIn = (wanted: string | undefined) =>
    features
      .flatMap((feature) => RIGHTS[feature])
      .filter(({ namespace }) => namespace === wanted)
      .map(({ group, resource, verbs, name }) => ({
        apiGroups: [group],
        resources: [resource],
        verbs,
        resourceNames: name && [name],
      }));
  const token = await createServiceAccount(cluster, 'ops/slipway', rulesIn(undefined));
  for (const namespace of ['default', 'kube-system']) {
    const metadata = { name: 'slipway' };
    await cluster.api.create(`${RBAC}/namespaces/${namespace}/roles`, { metadata, rules: rulesIn(namespace) });
    await cluster.api.create(`${RBAC}/namespaces/${namespace}/rolebindings`, {
      metadata,
      subjects: [{ kind: 'ServiceAccount', namespace: 'ops', name: 'slipway' }],
      roleRef: { kind: 'Role', ...metadata },
    });
  }
  return cluster.kubeconfigFor(token);
}

async function doctor(scene: Scene, env: Record<string, string> = {}, ...args: string[]) {
  const { code, stdout, stderr } = await scene.spawn(['doctor', '-o', 'json', ...args], env).finished;
  expect(stderr).toBe('');
  const report = JSON.parse(stdout);
  const sections: { name: string; findings: Finding[] }[] = [
    { name: 'temporal', findings: report.temporal },
    { name: 'environment', findings: report.environment },
    ...report.clusters,
  ];
  const all = sections.flatMap(({ name, findings }) =>
    findings.map((it) => ({ ...it, check: `${name}: ${it.check}` })),
  );
  const faults = all.filter(({ status }) => status !== 'ok');
  expect(faults.filter(({ fix }) => !fix)).toEqual([]);
  const byCheck = Object.fromEntries(faults.map(({ check, status, message }) => [check, `${status} ${message}`]));
  return { code, faults: byCheck };
}

const saying = (pattern: RegExp) => expect.stringMatching(pattern);

it('the base rights suffice for a maintenance, and doctor names the one that is then taken away', async () => {
  await addNodes(cluster, 'a', 'b');
  const [kubeconfig] = await Promise.all([
    accountWith('base'),
    createDeployment(cluster, 'web', { replicas: 2, prefer: 'a' }),
    createStatefulSet(cluster, 'db', { prefer: 'a' }),
    createDaemonSet(cluster, 'agent'),
    createPdb(cluster, 'web', { minAvailable: 1 }),
  ]);
  const scene = createScene({ temporal, clusters: { prod: cluster }, file: { clusters: { prod: { kubeconfig } } } });
  await scene.worker();

  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({ state: 'done', record: { warnings: [] } });
  expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0 });
  expect((await cluster.audit()).filter(({ code }) => code === 403)).toEqual([]);
  const healthy = await doctor(scene);
  expect(healthy.faults).toEqual({ 'temporal: Retention': saying(/^warning .* 1d/) });
  expect(healthy.code).toBe(0);

  const role = `${RBAC}/clusterroles/ops-slipway`;
  const { rules } = await cluster.api.get<{ metadata: never; rules: { resources: string[] }[] }>(role);
  await cluster.api.patch(role, { rules: rules.filter(({ resources }) => resources[0] !== 'pods/eviction') });
  const lacking = await doctor(scene);
  expect(lacking.faults['prod: Rights']).toBe('failed RBAC does not allow: create pods/eviction.');
  expect(lacking.code).toBe(1);
});

it("the features' rights suffice for add-replica and for a reboot by pod", async () => {
  await addNodes(cluster, 'a', 'b');
  simulateRebootPods(cluster.machines);
  const kubeconfig = await accountWith('base', 'add-replica', 'pod-provider');
  await createDeployment(cluster, 'web', { prefer: 'a' });
  await createPdb(cluster, 'web', { minAvailable: 1 });
  const prod = { kubeconfig, provider: { type: 'pod' }, policy: { drain: { remedies: ['add-replica'] } } };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file: { clusters: { prod } } });
  await scene.worker();

  expect(nodeIn(await scene.maintain('a'), 'a')).toMatchObject({
    state: 'done',
    record: { remedies: ['add-replica'] },
  });
  expect((await cluster.audit()).filter(({ code }) => code === 403)).toEqual([]);
});

it('reports every fault of a fleet at once, and exits by the gravest', async () => {
  await addNodes(cluster, 'a');
  await createDaemonSet(cluster, 'kube-system/kured');
  await patchNode(cluster, 'a', { metadata: { annotations: { 'slipway/maintenance': '{}' } } });
  const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
  await cluster.api.create('/api/v1/namespaces/default/services', { metadata: { name: 'shop' }, spec });
  const status = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
  await cluster.api.patch('/api/v1/namespaces/default/services/shop/status', { status });
  const scene = createScene({
    temporal,
    clusters: { metal: cluster, bare: cluster, typo: cluster, azure: cluster },
    file: {
      clusters: {
        bare: { provider: undefined, ledgerNamespace: 'absent' },
        typo: { context: 'sandbx' },
        azure: { provider: { type: 'azure' } },
      },
      notifications: [{ type: 'slack', urlFromEnv: 'OPS_SLACK' }],
    },
  });

  const { code, faults } = await doctor(scene, { ARM_ENVIRONMENT: 'moon' });
  expect(faults).toMatchObject({
    'temporal: Worker': saying(/^failed No worker/),
    'temporal: Worker for metal': saying(/^failed No worker/),
    'environment: notifications[0]': saying(/^warning OPS_SLACK/),
    'metal: Ledger': saying(/^warning .*: a \(/),
    'metal: Load balancers': saying(/^warning .*default\/shop/),
    'metal: Rivals': saying(/^warning kured \(kube-system\/kured\)/),
    'metal: Identity': saying(/^failed metal and bare, azure are the same cluster/),
    'bare: Ledger': saying(/^failed .*absent does not exist/),
    'bare: Nodes': saying(/^failed 1 of 1 node cannot be rebooted/),
    'typo: Kubeconfig': saying(/^failed .*Did you mean "sandbox"/),
    'azure: Provider azure': saying(/^failed .*ARM_ENVIRONMENT/),
  });
  expect(code).toBe(2);

  scene.rewrite({
    clusters: Object.fromEntries(['bare', 'typo', 'azure'].map((name) => [name, { context: 'sandbx' }])),
  });
  const away = await doctor(scene, { TEMPORAL_ADDRESS: `127.0.0.1:${await freePort()}` }, '--cluster', 'metal');
  expect(away.faults).toMatchObject({ 'temporal: Server': saying(/Cannot reach/), 'metal: Rivals': saying(/kured/) });
  expect(away.code).toBe(4);

  const embedded = await scene.embedded();
  expect((await doctor(scene, embedded, '--cluster', 'metal')).code).toBe(0);
  expect(existsSync(embedded.SLIPWAY_STATE_DIR)).toBe(false);
});

it("warns when the worker's file differs", async () => {
  await addNodes(cluster, 'a');
  const scene = createScene({ temporal, clusters: { prod: cluster } });
  const fleet = readFleetFile(scene.path);
  await scene.worker({ fleet: () => fleet });
  scene.rewrite({ policy: { maxUnavailable: 2 } });

  expect((await doctor(scene)).faults['temporal: Worker for prod']).toMatch(/^warning .* differs from slipway.yaml/);
});
