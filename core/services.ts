// What a cluster's Services say about traffic that no balancer's API shows.
import { type Millis, SECOND } from './duration.js';
import type { Policy } from './fleet/model.js';
import type { KubeObject, Labels, Node, Pod } from './objects/kinds.js';
import { EXCLUDE_LABEL, isDeleting, isReady } from './objects/nodes.js';
import { matchesSelector } from './objects/selectors.js';

export interface Service extends KubeObject {
  spec: {
    type?: string;
    selector?: Labels;
    loadBalancerClass?: string;
    externalTrafficPolicy?: string;
    healthCheckNodePort?: number;
    ports?: { nodePort?: number }[];
  };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

type Ports = { port?: number; healthCheckPort?: number };

const DEFAULT_WAIT = 30 * SECOND;

/** The wait that no API shortens: the configured one, or else a default while some Service's balancer is unseen. */
export function timedWait({ loadBalancers: { wait, isZeroMeant } }: Policy, unseen: unknown[] = []): Millis {
  return wait || (unseen.length > 0 && !isZeroMeant ? DEFAULT_WAIT : 0);
}

/**
 * The LoadBalancer Services with an address that neither these targets nor a known host name account for. A target with
 * no port is the whole machine, in the balancer that a cloud's own controller keeps for Services of no class.
 */
export function unseenServices(services: Service[], targets: Ports[], knownHosts?: RegExp): Service[] {
  return services.filter((service) => {
    const addresses = service.status?.loadBalancer?.ingress ?? [];
    const isWhole = ({ port }: Ports) => port === undefined && !service.spec.loadBalancerClass;
    return (
      service.spec.type === 'LoadBalancer' &&
      addresses.some(({ hostname = '' }) => !knownHosts?.test(hostname)) &&
      !targets.some((target) => isWhole(target) || leadsTo(service, target))
    );
  });
}

export function leadsTo({ spec }: Service, { port, healthCheckPort }: Ports): boolean {
  const own = [spec.healthCheckNodePort, ...(spec.ports ?? []).map(({ nodePort }) => nodePort)];
  return own.some((nodePort) => nodePort !== undefined && (nodePort === port || nodePort === healthCheckPort));
}

/** Such a Service is served only by the nodes that run one of its pods. */
export function isLocal({ spec }: Service): boolean {
  return spec.externalTrafficPolicy === 'Local';
}

export function serves(pod: Pod, { metadata, spec }: Service): boolean {
  if (pod.metadata.namespace !== metadata.namespace || !spec.selector) return false;
  return matchesSelector({ matchLabels: spec.selector }, pod.metadata.labels) && isReady(pod) && !isDeleting(pod);
}

export function isExcluded(node: Node): boolean {
  return node.metadata.labels?.[EXCLUDE_LABEL] !== undefined;
}

/** The Local LoadBalancer Services that this node alone serves, so that excluding it would leave them nothing. */
export function strandedBy(name: string, services: Service[], pods: Pod[], excluded: string[]): Service[] {
  return services.filter((service) => {
    if (service.spec.type !== 'LoadBalancer' || !isLocal(service)) return false;
    const isInBalancer = (pod: Pod) => serves(pod, service) && !excluded.includes(pod.spec.nodeName ?? '');
    const isServedFrom = (here: boolean) =>
      pods.some((pod) => (pod.spec.nodeName === name) === here && isInBalancer(pod));
    return !isServedFrom(false) && isServedFrom(true);
  });
}
