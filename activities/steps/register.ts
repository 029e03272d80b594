import { SECOND } from '../../core/duration.js';
import type { Target } from '../../core/mark.js';
import type { KubeObject, Labels, Node } from '../../core/objects/kinds.js';
import { isReady } from '../../core/objects/nodes.js';
import { matchesSelector } from '../../core/objects/selectors.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import type { Owned } from '../../kubernetes/marks.js';
import { pathOf } from '../../kubernetes/paths.js';
import { listPodsOn } from '../../kubernetes/view.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, waitFor, waitOut } from '../step.js';
import { describeTarget, isRegistered } from './deregister.js';

interface Service extends KubeObject {
  spec: {
    selector?: Labels;
    externalTrafficPolicy?: string;
    healthCheckNodePort?: number;
    ports?: { nodePort?: number }[];
  };
}

const REGISTER_AGAIN_AFTER = 10 * SECOND;

/** Puts the node's targets back and, given a deadline, waits until they are as healthy as they were. */
export async function register(link: ClusterLink, step: Step, { node, mark }: Owned, deadline?: number): Promise<void> {
  const targets = mark.targets?.filter(({ departing }) => !departing) ?? [];
  const balancers = targets.length > 0 ? (await link.providerFor(node))?.balancers : undefined;
  if (!balancers) return;
  await balancers.register(node, targets, link.call(step));
  if (deadline === undefined) return;

  let registeredAt = Date.now();
  let idlePorts: number[] | undefined;
  const next = `Check its health in the balancer, then run slipway release ${node.metadata.name}.`;
  await waitFor(step, { deadline, next }, async () => {
    const states = await balancers.states(node, targets, link.call(step));
    const missing = targets.filter((_, index) => !isRegistered(states[index]) && states[index] !== 'deleted');
    if (missing.length > 0 && Date.now() - registeredAt > REGISTER_AGAIN_AFTER) {
      await balancers.register(node, missing, link.call(step));
      registeredAt = Date.now();
    }
    const failing = targets.filter(({ healthy }, index) => healthy && states[index] === 'unhealthy');
    if (failing.length > 0) idlePorts ??= await findIdleHealthPorts(link, node);
    const pending: Target[] = [
      ...missing,
      ...failing.filter(({ port = 0, healthCheckPort = port }) => !idlePorts?.includes(healthCheckPort)),
    ];
    return pending.length > 0 ? `balancer ${listSome(pending.map(describeTarget))} to take the node back` : undefined;
  });
}

/** A balancer that no API shows gets as long to take the node back as it got to let go, before the next one leaves. */
export async function allowForRejoining(link: ClusterLink, step: Step, { policy }: NodeJob, node: Node): Promise<void> {
  if ((await link.providerFor(node))?.balancers) return;
  await waitOut(
    step,
    Date.now() + policy.loadBalancers.wait,
    'balancers to take the node back, which no API can confirm',
  );
}

/**
 * With `externalTrafficPolicy: Local` a node passes the check only while it runs one of the Service's pods. The drain has
 * moved those, so on these ports an unhealthy target is right.
 */
async function findIdleHealthPorts(link: ClusterLink, node: Node): Promise<number[]> {
  const [services, pods] = await Promise.all([
    link.api.list<Service>(pathOf('services')),
    listPodsOn(link.api, node.metadata.name),
  ]);
  const isServedHere = ({ metadata, spec }: Service) =>
    pods.some(
      (pod) =>
        isReady(pod) &&
        pod.metadata.namespace === metadata.namespace &&
        matchesSelector({ matchLabels: spec.selector }, pod.metadata.labels),
    );
  return services
    .filter((service) => service.spec.externalTrafficPolicy === 'Local' && !isServedHere(service))
    .flatMap(({ spec }) => [spec.healthCheckNodePort, ...(spec.ports ?? []).map(({ nodePort }) => nodePort)])
    .filter((port) => port !== undefined);
}
