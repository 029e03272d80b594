// What the planner is told about a node beyond the cluster's own state.
import { ACTIONS } from '../../core/actions.js';
import type { Policy } from '../../core/fleet/model.js';
import { DEFAULT_AVAILABLE_BELOW } from '../../core/memory/threshold.js';
import type { Node } from '../../core/objects/kinds.js';
import { isWindows } from '../../core/objects/nodes.js';
import type { NodeFacts } from '../../core/plan/model.js';
import { noProvider } from '../../providers/registry.js';
import type { ClusterLink } from '../cluster-link.js';
import { measureWindowsNodes } from '../memory/measure.js';
import type { Step } from '../step.js';

export async function factsOf(
  link: ClusterLink,
  node: Node,
  run: { policy: Policy; named: boolean },
): Promise<NodeFacts> {
  const provider = await link.providerFor(node);
  const obstacle = provider ? provider.machines.obstacle?.(node) : noProvider(node.metadata.name);
  return {
    policy: run.policy,
    named: run.named,
    ours: false,
    now: Date.now(),
    memory: isWindows(node) ? await memoryFactsOf(link) : undefined,
    canAddNode: provider?.supply !== undefined,
    // A hold needs no reboot, but does need the provider to find the node's balancers.
    obstacle: ACTIONS[run.policy.action].reboots || provider?.balancers ? obstacle : undefined,
  };
}

async function memoryFactsOf(link: ClusterLink): Promise<NodeFacts['memory']> {
  const availableBelow = link.settings.memoryGuard?.availableBelow ?? DEFAULT_AVAILABLE_BELOW;
  return { availableBelow, measurements: await measureWindowsNodes(link) };
}

export async function balancersOf(link: ClusterLink, step: Step, node: Node): Promise<NodeFacts['balancers']> {
  const provider = await link.providerFor(node);
  // A node that the provider cannot act on may have no identity to look for.
  if (provider?.machines.obstacle?.(node)) return undefined;
  const targets = await provider?.balancers?.find(node, link.call(step));
  return targets?.map(({ balancer, drainTime, lastHealthy }) => ({ name: balancer, drainTime, lastHealthy }));
}
