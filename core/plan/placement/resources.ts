import { getOrAdd } from '../../collections.js';
import type { Container, Node, PodSpec } from '../../objects/kinds.js';
import { parseQuantity } from '../../objects/quantity.js';

/** Whole numbers by resource name, as the scheduler counts: CPU in thousandths, the rest in bytes or pieces. */
export type Amounts = Readonly<Tally>;
type Tally = Record<string, number>;

const requests = new WeakMap<PodSpec, Amounts>();
const allocatable = new WeakMap<Node, Amounts>();

export function allocatableOf(node: Node): Amounts {
  return getOrAdd(allocatable, node, () => add({}, node.status?.allocatable));
}

/** What a pod takes from its node, its place in the pod count included. */
export function requestsOf(spec: PodSpec): Amounts {
  return getOrAdd(requests, spec, () => {
    const sum: Tally = { pods: 1 };
    const startUp: Tally = {};
    // An init container runs alone, but for the sidecars that started before it.
    for (const container of spec.initContainers ?? []) {
      if (isSidecar(container)) addContainer(sum, container);
      else raise(startUp, addContainer({ ...sum }, container));
    }
    for (const container of spec.containers) addContainer(sum, container);
    raise(sum, startUp);
    // A limit of the whole pod becomes its request only where no container asks for that resource.
    const { limits, requests } = spec.resources ?? {};
    if (spec.resources) Object.assign(sum, { ...add({}, limits), ...sum }, add({}, requests));
    return add(sum, spec.overhead);
  });
}

export function isSidecar(container: Container): boolean {
  return container.restartPolicy === 'Always';
}

export function total(parts: Amounts[]): Amounts {
  const sum: Tally = {};
  for (const part of parts) for (const name in part) sum[name] = (sum[name] ?? 0) + (part[name] ?? 0);
  return sum;
}

export function less(amounts: Amounts, taken: Amounts): Amounts {
  const rest = { ...amounts };
  for (const name in taken) rest[name] = (rest[name] ?? 0) - (taken[name] ?? 0);
  return rest;
}

/** The first resource of which too little is free. Asking for none of it passes even on an overfull node. */
export function shortage(wanted: Amounts, free: Amounts, isUncounted: (name: string) => boolean): string | undefined {
  for (const name in wanted) if ((wanted[name] ?? 0) > Math.max(0, free[name] ?? 0) && !isUncounted(name)) return name;
  return undefined;
}

function raise(tally: Tally, floor: Amounts): void {
  for (const name in floor) tally[name] = Math.max(tally[name] ?? 0, floor[name] ?? 0);
}

/** In a template, a limit with no request still has to become the request. */
function addContainer(tally: Tally, { resources }: Container): Tally {
  return add(tally, resources?.limits ? { ...resources.limits, ...resources.requests } : resources?.requests);
}

function add(tally: Tally, quantities: Record<string, string> | undefined): Tally {
  for (const name in quantities) {
    const value = parseQuantity(quantities[name] ?? '') ?? 0;
    tally[name] = (tally[name] ?? 0) + (name === 'cpu' ? Math.round(value * 1000) : Math.ceil(value));
  }
  return tally;
}
