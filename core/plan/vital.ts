// The pods that a run itself depends on. With one of them down, nothing might bring a node back.
import type { Pod } from '../objects/kinds.js';
import { controllerOf, isSlipway } from '../objects/pods.js';

const TEMPORAL_IMAGE = /(^|\/)temporalio\/(server|auto-setup|temporal)([:@]|$)/;
const TEMPORAL_SERVICES = new Set(['frontend', 'internal-frontend', 'history', 'matching', 'worker']);

export function isVital(pod: Pod): boolean {
  return isSlipway(pod) || isTemporalServer(pod);
}

export function isTemporalServer(pod: Pod): boolean {
  if (controllerOf(pod)?.kind === 'Job') return false;
  const labels = pod.metadata.labels ?? {};
  const inChart = [labels['app.kubernetes.io/name'], labels['app.kubernetes.io/part-of']].includes('temporal');
  if (inChart && TEMPORAL_SERVICES.has(labels['app.kubernetes.io/component'] ?? '')) return true;
  return pod.spec.containers.some(({ image = '' }) => TEMPORAL_IMAGE.test(image));
}
