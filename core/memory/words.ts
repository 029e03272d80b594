import type { Node } from '../objects/kinds.js';
import { nameOf } from '../objects/pods.js';
import { listSome } from '../text.js';
import type { Candidate } from './candidates.js';
import type { TaintChange } from './model.js';
import { describeShortage, formatBytes, type Shortage } from './threshold.js';

export function taintChange(node: Node, tainted: boolean, cause: string): TaintChange {
  const { name, uid } = node.metadata;
  const what = tainted ? 'tainted to keep new pods off' : 'the memory taint is lifted';
  return { node: name, uid, tainted, message: `${name}: ${what}, as ${cause}.` };
}

export function describeVictim({ pod, use, request, room }: Candidate, shortage: Shortage): string {
  const size = `uses ${formatBytes(use[shortage.signal])} and requests ${formatBytes(request)}`;
  return `${nameOf(pod)}, which ${size}. The node has ${describeShortage(shortage)}; there is room on ${listSome(room, 3)}.`;
}

export function describeSilence(nodes: { name: string; why: string }[]): string {
  const causes = nodes.map(({ name, why }) => `the kubelet of ${name} ${why}`);
  return `Memory cannot be judged: ${listSome(causes, 3)}. Nothing is evicted from there. Check the kubelet and its clock.`;
}
