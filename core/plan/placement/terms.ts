// The hard rules by which a pod speaks of other pods.
import type { LabelSelector, Pod, PodAffinityTerm, Requirement, TopologySpread } from '../../objects/kinds.js';

export function affinityOf(pod: Pod): PodAffinityTerm[] {
  const terms = pod.spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return terms.map((term) => withOwnLabels(term, pod));
}

export function antiAffinityOf(pod: Pod): PodAffinityTerm[] {
  const terms = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  return terms.map((term) => withOwnLabels(term, pod));
}

export function spreadsOf(pod: Pod): TopologySpread[] {
  return (pod.spec.topologySpreadConstraints ?? [])
    .filter(({ whenUnsatisfiable }) => whenUnsatisfiable === 'DoNotSchedule')
    .map((spread) => withOwnLabels(spread, pod));
}

interface Term {
  labelSelector?: LabelSelector;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
}

/** Folds `matchLabelKeys` and `mismatchLabelKeys` into the selector, with the pod's own values. */
function withOwnLabels<T extends Term>(term: T, pod: Pod): T {
  const { labelSelector, matchLabelKeys, mismatchLabelKeys } = term;
  if (!labelSelector || !(matchLabelKeys || mismatchLabelKeys)) return term;
  const requirements = (operator: string, keys: string[] = []): Requirement[] =>
    keys.flatMap((key) => {
      const value = pod.metadata.labels?.[key];
      return value === undefined ? [] : [{ key, operator, values: [value] }];
    });
  const matchExpressions = [
    ...(labelSelector.matchExpressions ?? []),
    ...requirements('In', matchLabelKeys),
    ...requirements('NotIn', mismatchLabelKeys),
  ];
  return { ...term, labelSelector: { ...labelSelector, matchExpressions } };
}
