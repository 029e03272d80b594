import * as z from 'zod';
import { messageOf } from '../../core/errors.js';
import { factsOfNodes, imagesOf, type Reading } from '../../core/inventory/model.js';
import type { Node, Workload } from '../../core/objects/kinds.js';
import type { Kube } from '../../kubernetes/kube.js';
import { pathOf } from '../../kubernetes/paths.js';
import type { Machinery } from '../../providers/machinery.js';
import { declared } from '../../providers/registry.js';
import type { Step } from '../step.js';

export interface Inventory {
  reading: Reading;
  /** One sentence for each part that could not be read. */
  problems: string[];
}

const ADD_ON_KINDS = ['deployments', 'daemonsets', 'statefulsets'] as const;
const versionSchema = z.object({ gitVersion: z.string() });

/** Reads the rest of what runs around these nodes. A part that fails is left out whole, and never reported as empty. */
export async function readInventory(link: Kube & Machinery, step: Step, nodes: Node[]): Promise<Inventory> {
  const problems: string[] = [];
  const unread = (part: string) => (error: unknown) => {
    step.signal.throwIfAborted();
    problems.push(`${part} could not be read: ${messageOf(error).replace(/\.?$/, '.')}`);
    return undefined;
  };
  const [controlPlane, addOns, probes] = await Promise.all([
    readVersion(link, step).catch(unread("The control plane's version")),
    readAddOns(link, step).catch(unread("kube-system's workloads")),
    readProbes(link, step, nodes).catch(unread('Health probes')),
  ]);
  const facts = factsOfNodes(nodes, declared('nodeImageLabel'));
  return { reading: { controlPlane, nodes: facts, addOns, probes }, problems: problems.sort() };
}

async function readVersion({ api }: Kube, { signal }: Step): Promise<string> {
  return versionSchema.parse(await api.until(signal).get('/version')).gitVersion;
}

async function readAddOns({ api }: Kube, { signal }: Step): Promise<Record<string, string>> {
  const lists = ADD_ON_KINDS.map(async (kind) => {
    const workloads = await api.until(signal).list<Workload>(pathOf(kind, { namespace: 'kube-system' }));
    return workloads.map((workload) => [`${kind.slice(0, -1)}/${workload.metadata.name}`, imagesOf(workload)]);
  });
  return Object.fromEntries((await Promise.all(lists)).flat());
}

async function readProbes(link: Machinery, step: Step, nodes: Node[]): Promise<Record<string, string>> {
  const all = await Promise.all(nodes.map(async (node) => (await link.platformFor(node))?.balancers));
  const probes = [...new Set(all)].map((balancers) => {
    const own = nodes.filter((_, index) => all[index] === balancers);
    return balancers?.probes?.(own, link.call(step));
  });
  return Object.assign({}, ...(await Promise.all(probes)));
}
