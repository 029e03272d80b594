import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { parseFleet } from '../../../core/fleet/parse.js';
import { describeRule } from '../../../core/rights.js';
import { REGISTRY } from '../../../providers/registry.js';
import { outsideTemporal } from '../../../worker/connection.js';
import { CHART, helm } from '../../support/chart.js';
import { allRights } from '../../support/rights.js';

async function render(values: object) {
  const text = await helm(['template', 'slipway', CHART, '--namespace', 'ops'], values);
  const objects = parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
  const one = (wanted: string) => objects.find(({ kind }) => kind === wanted);
  const pod = one('Deployment').spec.template;
  const [container] = pod.spec.containers;
  const env = Object.fromEntries(container.env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
  return { objects, one, pod, container, env };
}

it('passes the strict lint', async () => {
  expect(await helm(['lint', '--strict', CHART], { podMonitor: { enabled: true } })).toContain('0 chart(s) failed');
});

it("stores the table of rights, which is the code's own", async () => {
  const table = allRights('LEDGER', 'REBOOT_PODS', 'NODE_PODS');
  const heading = '# Generated from core/rights.ts and the providers by `npx vitest run test/unit/deploy --update`.\n';
  const text = heading + stringify(table, { aliasDuplicateObjects: false });
  await expect(text).toMatchFileSnapshot(join(CHART, 'rights.yaml'));
});

const RIGHTS = allRights('books', 'privileged');

it.each(Object.keys(RIGHTS))('grants for %s exactly its rights and the base', async (feature) => {
  const prod = { ledgerNamespace: 'books', provider: { type: 'pod', namespace: 'privileged' } };
  const { objects } = await render({ fleet: { clusters: { prod } }, rbac: { features: [feature] } });
  const granted = objects.flatMap(({ metadata: { namespace }, rules = [] }) =>
    rules.map(({ apiGroups, resources, verbs, resourceNames }) =>
      describeRule({ group: `${apiGroups}`, resource: `${resources}`, verbs, namespace, name: resourceNames?.join() }),
    ),
  );
  expect(new Set(granted)).toEqual(new Set([...RIGHTS.base, ...RIGHTS[feature]].map(describeRule)));
});

it('grants node-pods where the cluster says, before where its provider does', async () => {
  const prod = { provider: { type: 'pod', namespace: 'privileged' }, nodePods: { namespace: 'patching' } };
  const { objects } = await render({ fleet: { clusters: { prod } }, rbac: { features: ['node-pods'] } });
  const roles = objects.filter(({ rules = [] }) => rules.some(({ verbs }) => verbs.includes('delete')));
  expect(roles.map(({ metadata }) => metadata.namespace)).toEqual(['patching']);
});

it("takes an operator's fleet file as it is, and gives its context to the service account", async () => {
  const text = readFileSync(new URL('../../../examples/fleet.yaml', import.meta.url), 'utf8');
  const [local, remote] = Object.values(parseFleet(Buffer.from(text), 'fleet.yaml', REGISTRY).clusters);
  const values = { fleet: text, cluster: local?.name, remoteClusters: [remote?.name], kubeconfigSecret: 'others' };
  const { one, container, env } = await render(values);

  const { data } = one('ConfigMap');
  expect(data['slipway.yaml']).toBe(text);
  expect(parse(data.kubeconfig).contexts).toMatchObject([{ name: local?.context }]);
  expect(env.KUBECONFIG).toBe('/etc/slipway/kubeconfig:/etc/slipway-remote/config');
  expect(container.args.slice(-2)).toEqual(['--cluster', `${local?.name},${remote?.name}`]);
});

it("mounts mTLS Secrets where Temporal's own settings find them", async () => {
  const tls = { clientSecret: 'client', caSecret: 'authority', serverName: 'frontend' };
  const { pod, container, env } = await render({ temporal: { address: 'temporal:7233', namespace: 'ops', tls } });
  const root = mkdtempSync(join(tmpdir(), 'slipway-pod-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const variable of Object.keys(env).filter((name) => name.endsWith('_PATH'))) {
    const { name } = container.volumeMounts.find(({ mountPath }) => mountPath === dirname(env[variable]));
    env[variable] = join(root, env[variable]);
    mkdirSync(dirname(env[variable]), { recursive: true });
    writeFileSync(env[variable], pod.spec.volumes.find((volume) => volume.name === name).secret.secretName);
  }

  const settings = outsideTemporal({ ...env, TEMPORAL_CONFIG_FILE: join(root, 'none.toml') });
  const read = JSON.stringify(settings?.connection.tls, function (key, value) {
    return this[key] instanceof Uint8Array ? Buffer.from(this[key]).toString() : value;
  });
  expect(settings?.namespace).toBe('ops');
  expect(JSON.parse(read)).toEqual({
    serverNameOverride: 'frontend',
    serverRootCACertificate: 'authority',
    clientCertPair: { crt: 'client', key: 'client' },
  });
});

it("takes Temporal Cloud's API key from a Secret, and asks both clouds for a workload identity", async () => {
  const { one, pod, env } = await render({
    temporal: { address: 'cloud:7233', apiKeySecret: 'temporal' },
    identity: { aws: { roleArn: 'role' }, azure: { clientId: 'client' } },
  });
  expect(env).toMatchObject({ TEMPORAL_TLS: 'true', TEMPORAL_API_KEY: { secretKeyRef: { name: 'temporal' } } });
  expect(one('ServiceAccount').metadata.annotations).toEqual({
    'eks.amazonaws.com/role-arn': 'role',
    'azure.workload.identity/client-id': 'client',
  });
  expect(pod.metadata.labels['azure.workload.identity/use']).toBe('true');
});

it.each([false, true])(
  'tolerates the cordon, does without cluster DNS, and shuns a draining node, only if singleNode: %s',
  async (singleNode) => {
    const { tolerations, affinity, dnsPolicy } = (await render({ singleNode })).pod.spec;
    expect(dnsPolicy).toBe(singleNode ? 'Default' : 'ClusterFirst');
    expect(tolerations.some(({ key }) => key === 'node.kubernetes.io/unschedulable')).toBe(singleNode);
    expect(Object.keys(affinity)).toEqual([singleNode ? 'nodeAffinity' : 'podAntiAffinity']);
  },
);

it.each([
  [{ image: {} }, 'set image.repository'],
  [{ temporal: {} }, 'Set temporal.address'],
  [{ fleet: null }, '--set-file fleet='],
  [{ fleet: { clusters: { a: {}, b: {} } } }, 'Set cluster to the one that this is: a, b'],
  [{ cluster: 'prd' }, 'It has: prod'],
  [{ kubeconfigSecret: 'others' }, 'Give it a context'],
  [{ rbac: { features: ['add-nodes'] } }, 'Choose from: accept-downtime'],
])('refuses %j', async (values, advice) => {
  await expect(render(values)).rejects.toThrow(advice);
});
