// The scheduler's filters that look at one node alone.

import type { Node, PersistentVolume, Pod, PodSpec, Taint } from '../../objects/kinds.js';
import { isCordoned, isDeleting, isReady, isWindows } from '../../objects/nodes.js';
import { matchesNodeSelector } from '../../objects/selectors.js';
import { mayComeFromSlices } from './devices.js';
import type { Layout } from './layout.js';
import { isSidecar, requestsOf, shortage } from './resources.js';

/** Says in a few words why a node cannot take the pod, or nothing if it can. */
export type Filter = (node: Node) => string | undefined;

/** Prepares a filter for one pod, or nothing where the rule does not concern it. */
export type Rule = (pod: Pod, layout: Layout) => Filter | undefined;

export const CORDON_TAINT: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

const ZONE_LABELS = ['topology.kubernetes.io/zone', 'topology.kubernetes.io/region'];
const ANY_ADDRESS = '0.0.0.0';

export function tolerates({ tolerations = [] }: PodSpec, taint: Taint): boolean {
  return tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

export function untoleratedTaint(spec: PodSpec, node: Node): Taint | undefined {
  return node.spec.taints?.find((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(spec, taint));
}

export function selectsNode({ nodeSelector, affinity }: PodSpec, node: Node): boolean {
  for (const key in nodeSelector) if (node.metadata.labels?.[key] !== nodeSelector[key]) return false;
  const required = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return !required || matchesNodeSelector(required, node);
}

export const nodeRule: Rule =
  ({ spec }) =>
  (node) => {
    if (!selectsNode(spec, node)) return 'node selector or affinity';
    // The scheduler ignores `os`, but the kubelet turns the pod away.
    if (spec.os && (spec.os.name === 'windows') !== isWindows(node)) return 'another operating system';
    if (isCordoned(node) && !tolerates(spec, CORDON_TAINT)) return 'cordoned';
    if (!isReady(node) || isDeleting(node)) return 'not ready';
    const taint = untoleratedTaint(spec, node);
    return taint && `taint ${taint.key}`;
  };

export const resourceRule: Rule = (pod, layout) => {
  const wanted = requestsOf(pod.spec);
  return (node) => {
    const lacking = shortage(wanted, layout.freeOn(node), (name) => mayComeFromSlices(name, node, layout.cluster));
    return lacking && (lacking === 'pods' ? 'too many pods' : `too little ${lacking}`);
  };
};

export const volumeRule: Rule = (pod, layout) => {
  const volumes = layout.cluster.storageOf(pod).flatMap(({ volume }) => volume ?? []);
  if (volumes.length === 0) return undefined;
  return (node) => (volumes.every((volume) => reaches(node, volume)) ? undefined : 'volume out of reach');
};

function reaches(node: Node, { metadata, spec }: PersistentVolume): boolean {
  const required = spec.nodeAffinity?.required;
  if (required && !matchesNodeSelector(required, node)) return false;
  // Older volumes give their zones as a label, which only nodes that have a zone must match.
  const labels = node.metadata.labels ?? {};
  if (!ZONE_LABELS.some((key) => key in labels)) return true;
  return ZONE_LABELS.every((key) => metadata.labels?.[key]?.split('__').includes(labels[key] ?? '') ?? true);
}

export const hostPortRule: Rule = (pod, layout) => {
  const wanted = hostPortsOf(pod);
  if (wanted.length === 0) return undefined;
  return (node) => {
    const taken = layout.podsOn(node).flatMap(hostPortsOf);
    const clash = wanted.find((a) => taken.some((b) => clashes(a, b)));
    return clash && `host port ${clash.port} taken`;
  };
};

interface HostPort {
  port: number;
  protocol: string;
  address: string;
}

function hostPortsOf({ spec }: Pod): HostPort[] {
  return [...spec.containers, ...(spec.initContainers ?? []).filter(isSidecar)]
    .flatMap(({ ports = [] }) => ports)
    .flatMap(({ hostPort, containerPort, protocol, hostIP }) => {
      const port = hostPort || (spec.hostNetwork ? containerPort : undefined);
      return port ? [{ port, protocol: protocol || 'TCP', address: hostIP || ANY_ADDRESS }] : [];
    });
}

function clashes(a: HostPort, b: HostPort): boolean {
  const overlap = a.address === b.address || a.address === ANY_ADDRESS || b.address === ANY_ADDRESS;
  return a.port === b.port && a.protocol === b.protocol && overlap;
}
