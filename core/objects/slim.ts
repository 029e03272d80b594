// Most of an object's bytes are fields that no rule reads. Dropping them on arrival keeps a large cluster small.

import { JOB, type Job, type KubeObject, NODE, type Node, POD, type Pod, WORKLOAD, type Workload } from './kinds.js';
import { DO_NOT_DISRUPT_ANNOTATION } from './nodes.js';

export const SAFE_TO_EVICT_ANNOTATION = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
export const INDEX_FAILURES_ANNOTATION = 'batch.kubernetes.io/job-index-failure-count';

const READ_ANNOTATIONS = new Set([
  'kubernetes.io/config.mirror',
  DO_NOT_DISRUPT_ANNOTATION,
  SAFE_TO_EVICT_ANNOTATION,
  INDEX_FAILURES_ANNOTATION,
]);

type Fields = { [key: string]: true | Fields };

export function slimPod(pod: Pod): Pod {
  return withReadAnnotations(pick(pod, POD));
}

/** Keeps every annotation, since a selection may name any of them. */
export function slimNode(node: Node): Node {
  return pick(node, NODE);
}

export function slimWorkload(workload: Workload): Workload {
  return withReadAnnotations(pick(workload, WORKLOAD));
}

export function slimJob(job: Job): Job {
  return pick(job, JOB);
}

function pick<T>(value: T, shape: Fields): T {
  if (Array.isArray(value)) return value.map((item) => pick(item, shape)) as T;
  const kept: Record<string, unknown> = {};
  for (const key in shape) {
    const field = (value as Record<string, unknown>)[key];
    const inner = shape[key];
    if (inner && field !== undefined && field !== null) kept[key] = inner === true ? field : pick(field, inner);
  }
  return kept as T;
}

function withReadAnnotations<T extends KubeObject>(object: T): T {
  const { annotations = {}, ...metadata } = object.metadata;
  const read = Object.entries(annotations).filter(([key]) => READ_ANNOTATIONS.has(key) || key.startsWith('slipway/'));
  return { ...object, metadata: read.length > 0 ? { ...metadata, annotations: Object.fromEntries(read) } : metadata };
}
