// What the undo needs from inside the cluster. Whichever loses its last pod to a drain leaves the node cordoned for good.
import type { LabelSelector, Node, Pod, WebhookConfiguration } from '../objects/kinds.js';
import { isReady } from '../objects/nodes.js';
import { controllerOf, isSlipway, mustLeave, nameOf } from '../objects/pods.js';
import { matchesSelector } from '../objects/selectors.js';
import { type Cluster, namespaceOf } from './cluster.js';
import { CORDON_TAINT, tolerates } from './placement/node-rules.js';
import { isVital } from './vital.js';

export interface Lifeline {
  namespace: string;
  selector: LabelSelector;
  /** Why the undo needs it, as a clause. */
  need: string;
  remedy: string;
  /** No pod of it can be created unless another is running. */
  admitsItself?: boolean;
  /** Whether this pod is of use if it stays on the node. */
  outlasts(pod: Pod): boolean;
}

type Webhook = NonNullable<WebhookConfiguration['webhooks']>[number];
type Need = Omit<Lifeline, 'outlasts'>;

const DNS: Need = {
  namespace: 'kube-system',
  selector: { matchLabels: { 'k8s-app': 'kube-dns' } },
  need: "Slipway's worker or Temporal needs the cluster's DNS to bring the node back",
  remedy: 'Give the worker dnsPolicy: Default (singleNode: true in the Helm chart), or run it outside the cluster.',
};

/** Those that have a ready pod which has to leave this node. */
export function lifelinesOn(node: Node, cluster: Cluster, reboots: boolean): Lifeline[] {
  const here = cluster.podsOn(nameOf(node)).filter((pod) => mustLeave(pod) && isReady(pod));
  const isHere = (need: Need) => here.some((pod) => isPartOf(need, pod));
  const workers = new Set(here.filter((pod) => isSlipway(pod) && controllerOf(pod)).map(namespaceOf));
  // A kubelet's graceful shutdown ends a pod for good, and then its replacement has to start on the cordoned node.
  const outlasts = (need: Need, { spec }: Pod) => !reboots || (tolerates(spec, CORDON_TAINT) && !need.admitsItself);
  return [
    ...[...workers].map(workerIn),
    ...(isHere(DNS) && cluster.pods.some((pod) => isVital(pod) && usesClusterDns(pod)) ? [DNS] : []),
    ...gatekeepersOf(node, cluster).filter(isHere),
  ].map((need) => ({ ...need, outlasts: (pod) => outlasts(need, pod) }));
}

export function isPartOf({ namespace, selector }: Need, pod: Pod): boolean {
  return namespaceOf(pod) === namespace && matchesSelector(selector, pod.metadata.labels);
}

/** The webhooks without whose answer no Node can be changed. */
export function guardsOfNodes(configurations: WebhookConfiguration[] = []): Webhook[] {
  return configurations
    .flatMap(({ webhooks = [] }) => webhooks)
    .filter(({ failurePolicy, clientConfig }) => failurePolicy !== 'Ignore' && clientConfig.service)
    .filter((webhook) => intercepts(webhook, 'UPDATE', 'nodes', 'Cluster'));
}

function intercepts({ rules = [] }: Webhook, operation: string, resource: string, scope: string): boolean {
  const names = (list: string[] | undefined, ...wanted: string[]) =>
    list?.some((it) => it === '*' || wanted.includes(it));
  return rules.some(
    (rule) =>
      names([rule.scope ?? '*'], scope) &&
      names(rule.apiGroups, '') &&
      names(rule.resources, resource, `${resource}/*`, '*/*') &&
      names(rule.operations, operation),
  );
}

function gatekeepersOf(node: Node, cluster: Cluster): Need[] {
  const { state } = cluster;
  return guardsOfNodes(state.webhooks).flatMap((webhook) => {
    const { name, objectSelector = {}, namespaceSelector = {} } = webhook;
    const { service } = webhook.clientConfig;
    const backing = state.services?.find((it) => nameOf(it) === `${service?.namespace}/${service?.name}`);
    if (!backing?.spec.selector || !matchesSelector(objectSelector, node.metadata.labels)) return [];
    const namespace = namespaceOf(backing);
    const selector = { matchLabels: backing.spec.selector };
    return {
      namespace,
      selector,
      admitsItself:
        intercepts(webhook, 'CREATE', 'pods', 'Namespaced') &&
        matchesSelector(namespaceSelector, cluster.namespaceLabels(namespace)) &&
        cluster.select(namespace, selector).some(({ metadata }) => matchesSelector(objectSelector, metadata.labels)),
      need: `the webhook ${name} must pass the uncordon`,
      remedy: 'Run one of its pods on another node, or have its owner set failurePolicy: Ignore.',
    };
  });
}

function workerIn(namespace: string): Need {
  return {
    namespace,
    selector: { matchLabels: { 'app.kubernetes.io/name': 'slipway' } },
    need: "Slipway's worker has to bring the node back",
    remedy: 'Let the worker tolerate the cordon (singleNode: true in the Helm chart), or run it outside the cluster.',
  };
}

function usesClusterDns(pod: Pod): boolean {
  const { dnsPolicy = 'ClusterFirst', hostNetwork } = pod.spec;
  return (
    controllerOf(pod) !== undefined &&
    (dnsPolicy === 'ClusterFirstWithHostNet' || (dnsPolicy === 'ClusterFirst' && !hostNetwork))
  );
}
