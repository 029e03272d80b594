// Turns the platform's termination notices into node workflows.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { ClusterLink } from '../activities/cluster-link.js';
import { emitEvent } from '../activities/emit.js';
import type { Log } from '../activities/log.js';
import { groupBy } from '../core/collections.js';
import { SECOND, timestamp } from '../core/duration.js';
import { messageOf } from '../core/errors.js';
import type { Node } from '../core/objects/kinds.js';
import { clusterQueue, nodeWorkflowId, searchAttributesOf } from '../core/run/names.js';
import { terminationInput } from '../core/run/node.js';
import type { TerminationNotice } from '../core/termination.js';
import { pathOf } from '../kubernetes/paths.js';
import type { Delivery } from '../providers/provider.js';
import { terminationsOf } from '../providers/registry.js';

interface Reader {
  links: ClusterLink[];
  client: Client;
  log: Log;
  signal: AbortSignal;
}

const PAUSE_AFTER_ERROR = 5 * SECOND;

/** Runs until `signal` fires. Clusters that share a queue share one reader. */
export async function readTerminationQueues(reader: Reader): Promise<void> {
  const queues = groupBy(reader.links, ({ settings }) => terminationsOf(settings)?.queue);
  await Promise.all([...queues].map(([url, links]) => readQueue(url, { ...reader, links })));
}

async function readQueue(url: string, reader: Reader): Promise<void> {
  const { links, log, signal } = reader;
  const complain = (error: unknown) => log.warn({ queue: url }, `Termination notices are held up: ${messageOf(error)}`);
  while (!signal.aborted) {
    try {
      const deliveries = (await (await links[0]?.terminations())?.receive(signal)) ?? [];
      // One that fails is not acknowledged, so the queue offers it again.
      await Promise.all(deliveries.map((delivery) => handle(delivery, url, reader).catch(complain)));
    } catch (error) {
      if (signal.aborted) return;
      complain(error);
      await sleep(PAUSE_AFTER_ERROR, undefined, { signal }).catch(() => {});
    }
  }
}

async function handle({ notice, acknowledge }: Delivery, url: string, reader: Reader): Promise<void> {
  const { links, log } = reader;
  if (!notice) {
    log.info({ queue: url }, 'Dropped a message that is no termination notice');
    return acknowledge();
  }
  const found = await Promise.allSettled(links.map((link) => act(notice, link, reader)));
  if (found.some((result) => result.status === 'fulfilled' && result.value)) return acknowledge();
  for (const result of found) if (result.status === 'rejected') throw result.reason;

  const clustersOnQueue = Object.values(links[0]?.fleet().clusters ?? {}).filter(
    (cluster) => terminationsOf(cluster)?.queue === url,
  );
  // Another worker of the fleet may serve the instance's cluster.
  if (clustersOnQueue.length > links.length) return;
  log.info({ queue: url, instance: notice.instanceId }, 'Dropped a notice for an instance that is no node of ours');
  return acknowledge();
}

/** False if the instance is not in this cluster. */
async function act(notice: TerminationNotice, link: ClusterLink, { client, log }: Reader): Promise<boolean> {
  const queue = await link.terminations();
  const isIt = (node: Node) => queue?.instanceIdOf(node) === notice.instanceId;
  // Dropping a notice is final, so that takes a fresh list.
  const found = (await link.view.nodes.items()).find(isIt) ?? (await link.api.list<Node>(pathOf('nodes'))).find(isIt);
  if (!found) return false;
  const subject = { fleet: link.fleet().name, cluster: link.name, node: found.metadata.name };

  if (notice.kind === 'rebalance' || notice.kind === 'scheduled') {
    const message = `${subject.node}: ${notice.description} Slipway takes no action on it.`;
    const id = `${notice.id}/${subject.node}`;
    const event = { id, type: 'node.platform-notice', at: timestamp(), severity: 'warning', message } as const;
    await emitEvent(log, { ...event, ...subject }, link, client);
    return true;
  }
  const workflowId = nodeWorkflowId(subject.fleet, subject.cluster, subject.node);
  if (await wasHandled(notice, workflowId, client)) return true;
  // The signal reaches a maintenance that is under way, which then hands the node over. A repeat changes nothing.
  await client.workflow.signalWithStart('nodeWorkflow', {
    workflowId,
    taskQueue: clusterQueue(subject.fleet, subject.cluster),
    args: [terminationInput({ ...subject, identity: await link.identity() }, notice)],
    signal: 'terminate',
    signalArgs: [notice],
    typedSearchAttributes: searchAttributesOf(subject),
    staticSummary: 'termination',
  });
  return true;
}

/** A machine can outlive its notice, as a stopped Spot instance does. A late copy must not drain it a second time. */
async function wasHandled({ id }: TerminationNotice, workflowId: string, client: Client): Promise<boolean> {
  try {
    for await (const { memo } of client.workflow.list({ query: `WorkflowId = ${JSON.stringify(workflowId)}` })) {
      if (Array.isArray(memo?.notices) && memo.notices.includes(id)) return true;
    }
  } catch {
    // With no answer, a second drain is the lesser evil.
  }
  return false;
}
