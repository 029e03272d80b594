import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { startAws } from '../../sandbox/aws/index.js';
import { listen, shut } from '../../sandbox/loopback.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { addNodes, writes } from '../support/records.js';
import { createScene, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

/** A command that prints its argument and a variable on both streams, and fails. */
const NOISY = ['sh', '-c', 'echo "$1 $OUTPUT"; echo "$1 $OUTPUT" >&2; exit 1', 'sh', 'planted-argument'];

/** An endpoint that fails, and answers with all that it was sent. */
async function startEcho() {
  const heard: string[] = [];
  const server = createServer(({ url, headers }, response) => {
    heard.push(`${url} ${headers.authorization}`);
    response.writeHead(500).end(heard.at(-1));
  });
  onTestFinished(() => shut(server));
  return { heard, url: `http://127.0.0.1:${await listen(server)}` };
}

/** Every string in a record of Temporal's, with its payloads decoded. */
function textsIn(value: unknown): string[] {
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  return typeof value === 'object' && value ? Object.values(value).flatMap(textsIn) : [String(value)];
}

async function storedInTemporal(fleet: string) {
  const texts: string[] = [];
  for await (const { workflowId, runId, taskQueue } of temporal.client.workflow.list()) {
    if (!taskQueue.includes(fleet)) continue;
    const handle = temporal.client.workflow.getHandle(workflowId, runId);
    // The description has the memo, and the last failure of an activity that is still being retried.
    texts.push(...textsIn([await handle.fetchHistory(), (await handle.describe()).raw]));
  }
  return texts.join('\n');
}

it('keeps planted secrets out of histories, memos, logs, Events and marks while everything fails', async () => {
  const [echo, aws] = await Promise.all([startEcho(), startAws()]);
  onTestFinished(() => aws.close());
  await aws.scene(cluster.machines, { nodes: ['cloud'], service: 'default/web' });
  await addNodes(cluster, 'command', 'hook', 'script', 'gate');
  aws.faults.deny('*');

  const endpoint = (name: string) => ({ url: `${echo.url}/planted-${name}-url`, tokenFromEnv: 'TOKEN' });
  const env = {
    ...aws.env,
    AWS_SECRET_ACCESS_KEY: 'planted-cloud-key',
    AWS_SESSION_TOKEN: 'planted-cloud-token',
    OUTPUT: 'planted-output',
    TOKEN: 'planted-token',
    WEBHOOK: endpoint('webhook').url,
  };
  const fileWith = (policy: object = {}) => ({
    clusters: {
      dev: { provider: { type: 'command', reboot: NOISY } },
      stranger: { kubeconfig: cluster.kubeconfigFor('planted-kubeconfig-token') },
    },
    policy: { maxUnavailable: '100%', reboot: { timeout: '1s' }, ...policy },
    hooks: { call: { type: 'http', ...endpoint('hook') }, run: { type: 'command', command: NOISY } },
    gates: {
      probe: { type: 'http', ...endpoint('gate') },
      query: { type: 'prometheus', query: 'up', ...endpoint('prometheus') },
      check: { type: 'command', command: NOISY },
    },
    notifications: [{ type: 'webhook', urlFromEnv: 'WEBHOOK', tokenFromEnv: 'TOKEN' }],
  });
  const scene = createScene({ temporal, clusters: { dev: cluster, stranger: cluster }, file: fileWith(), env });
  const cloud = createScene({
    temporal,
    clusters: { dev: cluster },
    file: { clusters: { dev: { provider: { type: 'aws' } } } },
    env,
  });
  const [worker, cloudWorker] = await Promise.all([scene.workerProcess(), cloud.workerProcess()]);

  await cloud.startMaintaining(['cloud']);
  const policies = {
    hook: { hooks: { beforeReboot: ['call'] } },
    script: { hooks: { beforeReboot: ['run'] } },
    command: {},
  };
  const outcomes = [];
  for (const [node, policy] of Object.entries(policies)) {
    scene.rewrite(fileWith(policy));
    outcomes.push(statesOf(await scene.maintain(node))[node]);
  }
  scene.rewrite(fileWith({ health: { gates: ['probe', 'query', 'check'], interval: '200ms', grace: '0s' } }));
  await scene.until(await scene.startMaintaining(['gate']), ({ state }) => state === 'paused');
  await eventually(() => /"Activity failed"/.test(cloudWorker.seen.stderr) && aws.calls.length > 0);
  await worker.says(/stranger.*(401|Unauthorized)/);
  expect(outcomes).toEqual(['failed', 'failed', 'quarantined']);
  for (const name of ['hook', 'gate', 'webhook']) {
    expect(echo.heard).toContain(`/planted-${name}-url Bearer planted-token`);
  }

  const places = {
    temporal: (await storedInTemporal(scene.name)) + (await storedInTemporal(cloud.name)),
    log: worker.seen.output + cloudWorker.seen.output,
    kubernetes: (await writes(cluster)).map(({ text }) => text).join('\n'),
  };
  const { token } = parse(readFileSync(cluster.kubeconfig, 'utf8')).users[0].user;
  for (const [place, text] of Object.entries(places)) {
    // Each place does tell of the failures, so an empty search means something.
    expect(text, place).toContain('status 500');
    const leaks = text.split('\n').filter((line) => line.includes('planted-') || line.includes(token));
    expect(leaks, place).toEqual([]);
  }
});
