import { createHash } from 'node:crypto';
import type { SlipwayEvent } from '../core/run/events.js';
import type { ClusterLink } from './cluster-link.js';
import { hasCode } from './kubernetes/api/errors.js';
import { pathOf } from './kubernetes/paths.js';
import type { Log } from './log.js';

const MESSAGE_LENGTH = 1024;

/** The one way out for events: a log line, and a Kubernetes Event where the event is about a node. */
export async function emitEvent(log: Log, event: SlipwayEvent, link?: ClusterLink): Promise<void> {
  const { message, severity, ...fields } = event;
  log[severity === 'warning' ? 'warn' : 'info']({ event: fields }, message);
  if (link && event.node) await recordOnNode(link, event, event.node);
}

async function recordOnNode(link: ClusterLink, event: SlipwayEvent, node: string): Promise<void> {
  const words = event.type.split(/[.-]/).slice(1);
  await link.api
    .create(pathOf('events', { namespace: 'default' }), {
      // A name made from the ID turns a repeat into a conflict.
      metadata: { name: `slipway.${createHash('sha256').update(event.id).digest('hex').slice(0, 20)}` },
      // As the kubelet does, which is what kubectl describe node looks for.
      involvedObject: { apiVersion: 'v1', kind: 'Node', name: node, uid: node },
      type: event.severity === 'warning' ? 'Warning' : 'Normal',
      reason: `Slipway${words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join('')}`,
      message: event.message.slice(0, MESSAGE_LENGTH),
      source: { component: 'slipway' },
      firstTimestamp: event.at,
      lastTimestamp: event.at,
      count: 1,
    })
    .catch((error) => {
      if (!hasCode(error, 409)) throw error;
    });
}
