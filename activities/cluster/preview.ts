// A plan as a worker gives it to the CLI: cut to size, and with a word on whether both read the same fleet file.
import { createHash } from 'node:crypto';
import type { Fleet } from '../../core/fleet/model.js';
import type { ClusterLink } from '../cluster-link.js';
import type { Step } from '../step.js';

import { type ClusterPlan, type PlanRequest, planCluster } from './plan.js';

export interface Preview {
  plan: ClusterPlan;
  /** Nodes left out of `plan.nodes` to keep the answer small. Those that are not ready are left out last. */
  omitted: number;
  /** Of the worker's fleet file. */
  digest: string;
  /** The worker's file names another provider or connection than the worker is using. */
  needsRestart?: boolean;
}

const PREVIEW_NODES = 100;

export async function preview(link: ClusterLink, step: Step, request: PlanRequest): Promise<Preview> {
  const plan = await planCluster(link, step, request);
  const urgentFirst = plan.nodes.toSorted((a, b) => Number(a.verdict === 'ready') - Number(b.verdict === 'ready'));
  const kept = new Set(urgentFirst.slice(0, PREVIEW_NODES));
  return {
    plan: {
      ...plan,
      nodes: plan.nodes.filter((node) => kept.has(node)),
      warnings: plan.warnings.slice(0, PREVIEW_NODES),
    },
    omitted: plan.nodes.length - kept.size,
    digest: digestOf(link.fleet(), link.name),
    needsRestart: link.needsRestart,
  };
}

/** Covers what decides a run. Paths and commands are left out, as they rightly differ between machines. */
export function digestOf(fleet: Fleet, cluster: string): string {
  const { policy, windows, freezes } = fleet.clusters[cluster] ?? {};
  return createHash('sha256')
    .update(JSON.stringify([fleet.stages, policy, windows, freezes]))
    .digest('hex')
    .slice(0, 12);
}
