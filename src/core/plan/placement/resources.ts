import type { Container, Node, PodSpec } from '../../kubernetes/objects.js';
import { parseQuantity } from '../../kubernetes/quantity.js';
import { getOrAdd } from '../grouping.js';

/** Whole numbers by resource name, as the scheduler counts: CPU in thousandths, the rest in bytes or pieces. */
export type Amounts = Readonly<Record<string, number>>;

const requests = new WeakMap<PodSpec, Amounts>();
const allocatable = new WeakMap<Node, Amounts>();

export function allocatableOf(node: Node): Amounts {
  return getOrAdd(allocatable, node, () => amountsOf(node.status?.allocatable));
}

/** What a pod takes from its node, its place in the pod count included. */
export function requestsOf(spec: PodSpec): Amounts {
  return getOrAdd(requests, spec, () => {
    let sidecars: Amounts = {};
    let startUp: Amounts = {};
    // An init container runs alone, but for the sidecars that started before it.
    for (const container of spec.initContainers ?? []) {
      const together = total([sidecars, containerRequests(container)]);
      if (isSidecar(container)) sidecars = together;
      else startUp = larger(startUp, together);
    }
    const running = total([sidecars, ...spec.containers.map(containerRequests)]);
    const own = { ...larger(running, startUp), ...amountsOf(spec.resources?.requests) };
    return total([own, amountsOf(spec.overhead), { pods: 1 }]);
  });
}

export function isSidecar(container: Container): boolean {
  return container.restartPolicy === 'Always';
}

export function total(parts: Amounts[]): Amounts {
  const sum: Record<string, number> = {};
  for (const part of parts) for (const name in part) sum[name] = (sum[name] ?? 0) + (part[name] ?? 0);
  return sum;
}

export function less(amounts: Amounts, taken: Amounts): Amounts {
  const rest = { ...amounts };
  for (const name in taken) rest[name] = (rest[name] ?? 0) - (taken[name] ?? 0);
  return rest;
}

/** The first resource of which too little is free. Asking for none of it passes even on an overfull node. */
export function shortage(wanted: Amounts, free: Amounts): string | undefined {
  for (const name in wanted) if ((wanted[name] ?? 0) > Math.max(0, free[name] ?? 0)) return name;
  return undefined;
}

function larger(a: Amounts, b: Amounts): Amounts {
  const most = { ...a };
  for (const name in b) most[name] = Math.max(most[name] ?? 0, b[name] ?? 0);
  return most;
}

/** In a template, a limit with no request still has to become the request. */
function containerRequests({ resources }: Container): Amounts {
  return amountsOf({ ...resources?.limits, ...resources?.requests });
}

function amountsOf(quantities: Record<string, string> = {}): Amounts {
  const amounts: Record<string, number> = {};
  for (const name in quantities) {
    const value = parseQuantity(quantities[name] ?? '') ?? 0;
    amounts[name] = name === 'cpu' ? Math.round(value * 1000) : Math.ceil(value);
  }
  return amounts;
}
