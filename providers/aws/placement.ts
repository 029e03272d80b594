// Which EC2 instance a node is. Only the provider ID tells: node names and host names need not agree.

import type { Node } from '../../core/objects/kinds.js';
import { zoneOf } from '../../core/objects/nodes.js';
import type { Obstacle } from '../../core/reason.js';
import { obstacleError, obstacleOn } from '../failures.js';

const PROVIDER_ID = /^(?:aws:\/\/\/?(?:([^/]*)\/)?)?(i-[0-9a-f]+)$/;
/** Local and Wavelength zones, such as `us-west-2-lax-1a`, also start with their region. */
const REGION_PREFIX = /^[a-z]+(?:-[a-z]+)+-\d+/;

export function instanceIdIn(providerId: string | undefined): string | undefined {
  return PROVIDER_ID.exec(providerId ?? '')?.[2];
}

export function instanceIdOf(node: Node): string {
  const id = instanceIdIn(node.spec.providerID);
  if (id) return id;
  throw obstacleError(notAnInstance(node));
}

export function regionOf(node: Node): string | undefined {
  const zone = PROVIDER_ID.exec(node.spec.providerID ?? '')?.[1] || zoneOf(node);
  return REGION_PREFIX.exec(zone ?? '')?.[0] ?? node.metadata.labels?.['topology.kubernetes.io/region'];
}

export function obstacleOf(node: Node): Obstacle | undefined {
  return instanceIdIn(node.spec.providerID) ? undefined : notAnInstance(node);
}

function notAnInstance(node: Node): Obstacle {
  const { providerID } = node.spec;
  if (providerID?.startsWith('aws:') && providerID.includes('/fargate-')) {
    const remedy = 'Restart its pod instead, and leave Fargate nodes out of the selection.';
    return obstacleOn(node, 'fargate', 'runs on Fargate, which has no instance to reboot.', remedy);
  }
  const cause = providerID ? `its provider ID ${providerID} names none` : 'it has no provider ID';
  const remedy = "Check the node's spec.providerID, or give the cluster another provider type.";
  return obstacleOn(node, 'not-an-instance', `cannot be matched to an EC2 instance: ${cause}.`, remedy);
}
