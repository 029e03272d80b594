// What is recorded. A new workflow type, or a new path through one, gets a row in SCENARIOS.

import assert from 'node:assert/strict';
import type { History } from '@temporalio/common/proto-utils';
import { ask } from '../../client/questions.js';
import type { ConfigMap, Node } from '../../core/objects/kinds.js';
import { isReady, MARK_ANNOTATION } from '../../core/objects/nodes.js';
import { clusterWorkflowId } from '../../core/run/names.js';
import type { Outcome } from '../../core/run/node.js';
import { SimulatedMemory } from '../../sandbox/nodes/simulated-memory.js';
import { createDeployment, createPod } from '../../sandbox/workloads.js';
import { eventually } from '../../test/support/eventually.js';
import { FLEET, nodeId, ORDER, type Studio } from './studio.js';

export interface Scenario {
  nodes: string[];
  /** Its gates would see the harm that the others do. */
  goesFirst?: boolean;
  /** By file name: histories, and as text the records that Slipway keeps in a cluster. */
  play(studio: Studio, ...nodes: string[]): Promise<Record<string, History | string>>;
}

export const SCENARIOS: Scenario[] = [
  { nodes: ['staged'], play: stagedRollout, goesFirst: true },
  { nodes: ['many-1', 'many-2', 'many-3', 'many-4'], play: windowAndManyNodes },
  { nodes: ['aborted'], play: abort },
  { nodes: ['blocked'], play: blockedNode },
  { nodes: ['stuck'], play: quarantineAndRetry },
  { nodes: ['held'], play: holdAndRelease },
  { nodes: ['spot'], play: termination },
  { nodes: ['watched'], play: inventory },
  { nodes: [], play: memoryGuard },
  { nodes: [], play: preview },
  { nodes: ['asked'], play: question },
  { nodes: [], play: alone },
];

async function stagedRollout(studio: Studio, node: string) {
  const { runs, steer } = studio.slipway;
  const run = await studio.start({ clusters: ['dev', 'prod'], selection: { nodes: [node] } });
  const isAsking = async () => (await runs.status(run)).stages[1]?.state === 'awaiting-approval';
  await eventually(isAsking).catch(async () => assert.fail(JSON.stringify(await runs.status(run))));
  await steer.pause(run, ORDER);
  await steer.approve(run, ORDER);
  await steer.resume(run, ORDER);
  await ending(studio, run, 'done');
  return {
    'rollout-soak-approval-pause': await studio.history(run),
    'cluster-notice': await firstHistory(studio, run, 'prod'),
    'node-done': await studio.history(nodeId('dev', node)),
    'node-hooks': await studio.history(nodeId('prod', node)),
    notice: await anyCompleted(studio, 'noticeWorkflow'),
  };
}

async function windowAndManyNodes(studio: Studio, ...nodes: string[]) {
  const run = await studio.maintain('night', nodes);
  const cluster = clusterWorkflowId(run, 'night');
  await studio.reached(cluster, 'timerStartedEventAttributes');
  await studio.slipway.steer.pause(run, ORDER);
  await studio.reached(cluster, 'timerCanceledEventAttributes');
  Object.assign(studio.fleet.clusters.night ?? {}, { windows: [] });
  await studio.slipway.steer.resume(run, ORDER);
  await ending(studio, run, 'done');
  const first = await firstHistory(studio, run, 'night');
  const next = first.events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  assert(next, 'The cluster workflow did not continue as new.');
  return { 'cluster-window': first, 'cluster-continued': await studio.history(cluster, next) };
}

async function abort(studio: Studio, node: string) {
  const cordon = holdCordon(studio, node);
  const run = await studio.maintain('dev', [node]);
  await cordon.reached;
  await studio.slipway.steer.abort(run, ORDER);
  await studio.reached(nodeId('dev', node), 'activityTaskCancelRequestedEventAttributes');
  cordon.release();
  await ending(studio, run, 'aborted');
  return {
    'rollout-aborted': await studio.history(run),
    'cluster-aborted': await firstHistory(studio, run, 'dev'),
    'node-aborted': await studio.history(nodeId('dev', node)),
  };
}

async function blockedNode(studio: Studio, node: string) {
  await createPod(studio.cluster, 'shop/unmanaged', { spec: { nodeName: node } });
  await ending(studio, await studio.maintain('dev', [node]), 'skipped');
  return { 'node-skipped': await studio.history(nodeId('dev', node)) };
}

async function quarantineAndRetry(studio: Studio, node: string) {
  const { api, machines } = studio.cluster;
  const readNode = () => api.get<Node>(`/api/v1/nodes/${node}`);
  machines.get(node).behaviour.neverReturns = true;
  const run = await studio.maintain('hasty', [node]);
  await ending(studio, run, 'quarantined');
  const ledger = await api.get<ConfigMap>('/api/v1/namespaces/kube-system/configmaps/slipway-ledger');
  const halted = {
    'rollout-halted': await studio.history(run),
    'node-quarantined': await studio.history(nodeId('hasty', node)),
    mark: (await readNode()).metadata.annotations?.[MARK_ANNOTATION] ?? '',
    ledger: ledger.data?.['ledger.json'] ?? '',
  };
  machines.get(node).powerOn();
  await eventually(async () => isReady(await readNode()));
  await studio.slipway.steer.retry(run, ORDER);
  await ending(studio, run, 'done');
  return {
    ...halted,
    'rollout-retried': await studio.history(run),
    'cluster-retried': await firstHistory(studio, run, 'hasty'),
    'node-retried': await studio.history(nodeId('hasty', node)),
  };
}

async function holdAndRelease(studio: Studio, node: string) {
  await ending(studio, await studio.maintain('dev', [node], { hold: true }), 'held');
  const held = await studio.history(nodeId('dev', node));
  await studio.slipway.steer.release({ fleet: FLEET, cluster: 'dev', node }, ORDER);
  return { 'node-held': held, 'node-released': await studio.history(nodeId('dev', node)) };
}

/** A Spot warning overtakes a maintenance. */
async function termination(studio: Studio, node: string) {
  const id = nodeId('dev', node);
  const handle = studio.slipway.client.workflow.getHandle(id);
  const cordon = holdCordon(studio, node);
  const run = await studio.maintain('dev', [node]);
  await cordon.reached;
  const { runId } = await handle.describe();
  studio.aws.interrupt(studio.instance(node), studio.terminations);
  await studio.reached(id, 'activityTaskCancelRequestedEventAttributes');
  cordon.release();
  await ending(studio, run, 'gone');
  await eventually(async () => JSON.stringify((await handle.describe()).memo).includes('hand-over'), {
    timeout: 120_000,
  });
  await studio.aws.terminate(studio.instance(node));
  await handle.result();
  return { 'node-overtaken': await studio.history(id, runId), 'node-terminated': await studio.history(id) };
}

async function inventory(studio: Studio, node: string) {
  const id = `${FLEET}/hasty/inventory`;
  await studio.slipway.schedules(studio.fleet).apply();
  await studio.reached(id, 'timerStartedEventAttributes');
  studio.instance(node).machine.reboot();
  const isNoticed = async () => {
    const { changes } = await studio.slipway.changes({ fleet: FLEET, clusters: ['hasty'] });
    return changes.some(({ bySlipway }) => !bySlipway);
  };
  await eventually(isNoticed, { timeout: 120_000 });
  return {
    inventory: await cancelled(studio, id),
    changes: await anyCompleted(studio, 'changesWorkflow'),
  };
}

/** It taints a node and evicts a pod, and lifts the taint when it is cancelled. */
async function memoryGuard(studio: Studio) {
  const { cluster, slipway } = studio;
  await slipway.schedules(studio.fleet).apply();
  const memory = new SimulatedMemory(cluster);
  await memory.add({ name: 'windows' });
  await createDeployment(cluster, 'shop/hog', { prefer: 'windows', requests: { memory: '1Gi' } });
  await memory.add({ name: 'windows-spare' });
  memory.apps.hog = '3Gi';
  memory.system.windows = '15Gi';
  const isEvicted = async () =>
    (await cluster.audit()).some(({ subresource, name }) => subresource === 'eviction' && name?.startsWith('hog-'));
  await eventually(isEvicted, { timeout: 120_000 });
  return {
    'memory-guard': await cancelled(studio, `${FLEET}/hasty/memory-guard`),
    'memory-action': await anyCompleted(studio, 'memoryActionWorkflow'),
  };
}

async function preview(studio: Studio) {
  const request = { kind: 'maintain' as const, selection: { nodes: ['spare'] }, overrides: [] };
  await studio.slipway.runs.preview(FLEET, 'dev', request, { justStarted: true });
  return { preview: await anyCompleted(studio, 'previewWorkflow') };
}

async function question(studio: Studio) {
  await ask(studio.slipway.client, { fleet: FLEET, cluster: 'dev' }, 'rollCall', { selection: {} });
  return { question: await anyCompleted(studio, 'questionWorkflow') };
}

async function alone(studio: Studio) {
  return { ...(await aheadAndReplaced(studio)), ...(await upgrade(studio)) };
}

async function aheadAndReplaced(studio: Studio) {
  const nodes = ['first', 'second'];
  for (const name of nodes) await studio.managed.machines.add({ name });
  const run = await studio.maintain('metal', nodes);
  await ending(studio, run, 'done');
  const ahead = await studio.history(nodeId('metal', 'second'));
  assert(JSON.stringify(ahead).includes('stayAhead'), 'The second node did not drain ahead.');
  const rivals = await Promise.all(nodes.map((name) => studio.maintain('metal', [name])));
  for (const rival of rivals) await ending(studio, rival, 'done');
  const histories = await Promise.all(nodes.map((name) => studio.history(nodeId('metal', name))));
  const behind = histories.find((history) => JSON.stringify(history).includes('stayAhead'));
  assert(behind, 'Neither node drained ahead behind the other run.');
  await ending(studio, await studio.maintain('metal', ['first'], { replace: true }), 'done');
  return {
    'cluster-ahead': await firstHistory(studio, run, 'metal'),
    'node-ahead': ahead,
    'node-ahead-behind-a-run': behind,
    'node-replaced': await studio.history(nodeId('metal', 'first')),
  };
}

/** The first update fails. The retry's is aborted too late, and ends well. */
async function upgrade(studio: Studio) {
  const { managed, aws, slipway } = studio;
  const id = nodeId('managed', 'pool/apps');
  const { groups } = await aws.eks.addCluster({ machines: managed.machines, kube: managed.api }, 'managed', {
    apps: 1,
  });
  const [{ behaviour, updates }] = groups;
  behaviour.fails = 'A pod could not be evicted.';
  const run = await studio.start({ clusters: ['managed'], upgrade: {} });
  await ending(studio, run, 'failed');
  const failed = await studio.history(id);
  behaviour.isHeld = true;
  await slipway.steer.retry(run, ORDER);
  const isFollowing = async () => JSON.stringify(await studio.history(id)).includes('followUpgrade');
  await eventually(async () => updates.length === 2 && (await isFollowing()), { timeout: 120_000 });
  await slipway.steer.abort(run, ORDER);
  await studio.reached(id, 'activityTaskCanceledEventAttributes');
  behaviour.isHeld = false;
  await ending(studio, run, 'done');
  return {
    'upgrade-failed': failed,
    'upgrade-done': await studio.history(id),
    'cluster-upgrade': await firstHistory(studio, run, 'managed'),
  };
}

/** A history must show what its name says. */
async function ending(studio: Studio, run: string, outcome: Outcome): Promise<void> {
  const { counts, message } = await studio.slipway.runs.result(run);
  assert.deepEqual(Object.keys(counts), [outcome], `${run} ended with ${JSON.stringify(counts)}. ${message}`);
}

async function cancelled(studio: Studio, workflowId: string): Promise<History> {
  await studio.slipway.client.workflow.getHandle(workflowId).cancel();
  return studio.reached(workflowId, 'workflowExecutionCanceledEventAttributes');
}

function holdCordon({ cluster }: Studio, node: string) {
  return cluster.faults.hold({ method: 'PATCH', path: `/nodes/${node}`, body: '"unschedulable":true' });
}

async function firstHistory(studio: Studio, run: string, cluster: string): Promise<History> {
  const id = clusterWorkflowId(run, cluster);
  const started = (await studio.history(id)).events?.[0]?.workflowExecutionStartedEventAttributes;
  return studio.history(id, started?.firstExecutionRunId ?? undefined);
}

function anyCompleted(studio: Studio, type: string): Promise<History> {
  const query = `WorkflowType = '${type}' AND ExecutionStatus = 'Completed'`;
  return eventually(async () => {
    for await (const { workflowId, runId } of studio.slipway.client.workflow.list({ query })) {
      return studio.history(workflowId, runId);
    }
    return undefined;
  });
}
