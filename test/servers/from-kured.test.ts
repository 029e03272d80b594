import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { fromKured, UsageError } from '../../client/index.js';
import { createDaemonSet, createDeployment, createServiceAccount } from '../../sandbox/workloads.js';
import { readFleetFile } from '../../worker/fleet-file.js';
import { useCluster } from '../support/cluster.js';
import { addNodes, writes } from '../support/records.js';
import { createScene } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

it("reads kured's flags, variables and ConfigMaps, with no right to a Secret", async () => {
  await addNodes(cluster, 'a');
  const token = await createServiceAccount(cluster, 'mover', [
    { apiGroups: ['', 'apps'], resources: ['daemonsets', 'nodes', 'configmaps'], verbs: ['get', 'list'] },
  ]);
  const env = { KUBECONFIG: cluster.kubeconfigFor(token) };
  await expect(fromKured({ env })).rejects.toThrow(UsageError);
  const data = { END_TIME: '5am', zone: 'Europe/Zurich' };
  await cluster.api.create('/api/v1/namespaces/default/configmaps', { metadata: { name: 'times' }, data });
  const container = {
    name: 'main',
    image: 'ghcr.io/kubereboot/kured:1.23.0',
    args: [
      '--start-time',
      '2am',
      '--time-zone=$(ZONE)',
      '--concurrency=2',
      '--reboot-sentinel=/sentinel/reboot-required',
    ],
    envFrom: [{ configMapRef: { name: 'times' }, prefix: 'KURED_' }],
    env: [
      { name: 'ZONE', valueFrom: { configMapKeyRef: { name: 'times', key: 'zone' } } },
      { name: 'KURED_NODE_ID', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
      { name: 'KURED_NOTIFY_URL', valueFrom: { secretKeyRef: { name: 'slack', key: 'url' } } },
      { name: 'KURED_SLACK_HOOK_URL', value: 'https://hooks.example/hunter2' },
      { name: 'KURED_CONCURRENCY', value: '3' },
    ],
    volumeMounts: [{ name: 'host', mountPath: '/sentinel' }],
  };
  const spec = { containers: [container], volumes: [{ name: 'host', hostPath: { path: '/var/run' } }] };
  await createDaemonSet(cluster, 'rebooter', { spec, wait: false });
  const scene = createScene({ temporal, clusters: { prod: cluster } });
  const init = (...args: string[]) => scene.spawn(['init', '--from-kured', ...args], env).finished;

  const [json, text] = await Promise.all([init('-f', 'new.yaml', '-o', 'json'), init('--stdout')]);

  const path = join(scene.folder, 'new.yaml');
  expect([json.code, text.code, text.stdout]).toEqual([0, 0, readFileSync(path, 'utf8')]);
  const { clusters, schedules } = readFleetFile(path);
  expect(Object.values(clusters)).toMatchObject([
    {
      windows: [{ start: '02:00', end: '05:00', timezone: 'Europe/Zurich' }],
      policy: { maxUnavailable: 3, reboot: { required: { file: '/var/run/reboot-required' } } },
    },
  ]);
  expect(schedules).toMatchObject([{ cron: '0 2,3,4 * * *', select: { rebootRequired: true } }]);
  const [{ unmatched }] = JSON.parse(json.stdout).clusters;
  expect(unmatched.map(({ setting }) => setting)).toEqual(['--notify-url', '--slack-hook-url']);
  expect(text.stderr).toMatch(/kubectl --context \S+ -n default delete daemonset rebooter/);
  expect(json.output + text.output).not.toContain('hunter2');
});

it("shortens a pod's grace period to drain.gracePeriod, and lengthens none", async () => {
  await addNodes(cluster, 'a', 'b');
  const app = (name: string, terminationGracePeriodSeconds: number) =>
    createDeployment(cluster, name, { prefer: 'a', spec: { terminationGracePeriodSeconds } });
  const scene = createScene({
    temporal,
    clusters: { prod: cluster },
    file: { policy: { drain: { gracePeriod: '5s' } } },
  });
  await Promise.all([app('slow', 3600), app('quick', 2), scene.worker()]);

  expect((await scene.maintain('a')).counts).toEqual({ done: 1 });

  const evictions = (await writes(cluster)).filter(({ subresource }) => subresource === 'eviction');
  const asked = evictions.map(({ name, body }) => [name.split('-')[0], body.deleteOptions.gracePeriodSeconds]);
  expect(Object.fromEntries(asked)).toEqual({ slow: 5, quick: undefined });
});
