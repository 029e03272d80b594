// One upgrade of an AKS pool. AKS takes no idempotency token, so the pool itself has to show whether a request arrived.
import type { AgentPool } from '@azure/arm-containerservice';
import * as z from 'zod';
import { RefusedError } from '../../../core/errors.js';
import { plainText, shorten } from '../../../core/text.js';
import type { Pool, UpgradeState } from '../../../core/upgrade/pool.js';
import type { PoolVersion } from '../../../core/versions.js';
import { refuse } from '../../failures.js';
import { answerIn } from '../errors.js';
import type { ResourceManager } from '../resource-manager.js';

const CLUSTER = z.object({ subscription: z.string(), group: z.string(), cluster: z.string() });
const REQUEST = CLUSTER.extend({
  name: z.string(),
  kubernetes: z.string().optional(),
  before: z.object({ eTag: z.string().optional(), outcome: z.string() }),
});

export type AksCluster = z.infer<typeof CLUSTER>;

export function requestFor(id: AksCluster, pool: AgentPool, kubernetes: string | undefined): string {
  const before = { eTag: pool.eTag, outcome: outcomeOf(pool) };
  return JSON.stringify({ ...id, name: pool.name ?? '', kubernetes, before } satisfies z.infer<typeof REQUEST>);
}

export async function startUpgrade(arm: ResourceManager, stored: string, signal: AbortSignal): Promise<undefined> {
  const { aks, title, path, read, kubernetes, before } = open(arm, stored, signal);
  const pool = await read().catch(refuse);
  if (outcomeOf(pool) !== before.outcome) throw new RefusedError(`${title} has just changed.`, { transient: true });
  const resumes = stateOf(pool) === 'interrupted';
  // The API has no patch, so the pool goes back whole, but for its image: to name that asks for a rollback.
  const { nodeImageVersion: _, ...settings } = pool;
  await aks.change(`upgrade ${title}`, signal, (sdk) =>
    kubernetes && (resumes || kubernetes !== pool.currentOrchestratorVersion)
      ? sdk.agentPools.createOrUpdate(...path, { ...settings, orchestratorVersion: kubernetes }, { ifMatch: pool.eTag })
      : sdk.agentPools.upgradeNodeImageVersion(...path),
  );
}

export async function progressOf(arm: ResourceManager, stored: string, signal: AbortSignal): Promise<UpgradeState> {
  const { read, before } = open(arm, stored, signal);
  const pool = await read();
  if (stateOf(pool) === 'busy') return { state: 'working' };
  // A second failure looks like the first, but for its tag. That of a sound pool changes with its size too.
  const hasFailedAgain = stateOf(pool) === 'interrupted' && pool.eTag !== before.eTag;
  if (outcomeOf(pool) === before.outcome && !hasFailedAgain) return { state: 'absent' };
  if (pool.provisioningState === 'Succeeded') return { state: 'done' };
  const resumes = 'Any write to the pool, even a change of its size, resumes the upgrade.';
  if (pool.provisioningState === 'Canceled') return { state: 'stopped', why: resumes };
  const { code = 'Failed', message = 'its activity log says why' } = pool.status?.provisioningError ?? {};
  return { state: 'failed', why: `${shorten(plainText(`${code}: ${message}`), 600).replace(/\.$/, '')}. ${resumes}` };
}

export async function stopUpgrade(arm: ResourceManager, stored: string, signal: AbortSignal): Promise<void> {
  const { aks, title, path, read } = open(arm, stored, signal);
  // The call stops whatever is latest, which must not be somebody else's operation.
  if (!(await read()).provisioningState?.startsWith('Upgrading')) return;
  await aks
    .change(`stop the upgrade of ${title}`, signal, (sdk) => sdk.agentPools.abortLatestOperation(...path))
    .catch((error) => (answerIn(error)?.status === 409 ? undefined : Promise.reject(error)));
}

export function stateOf({ provisioningState = 'Succeeded' }: { provisioningState?: string }): Pool['state'] {
  if (provisioningState === 'Succeeded') return 'idle';
  return ['Failed', 'Canceled'].includes(provisioningState) ? 'interrupted' : 'busy';
}

/** An image is named like `AKSUbuntu-2204gen2containerd-202612.08.0` or `AKSWindows-2022-containerd-20348.4529.261210`. */
export function versionOf(image = 'unknown', kubernetes = 'unknown'): PoolVersion {
  return { family: image.replace(/-[\d.]+$/, ''), image, kubernetes };
}

function outcomeOf({ provisioningState, nodeImageVersion, currentOrchestratorVersion }: AgentPool): string {
  return [provisioningState, nodeImageVersion, currentOrchestratorVersion].join(' ');
}

function open(arm: ResourceManager, stored: string, signal: AbortSignal) {
  const { subscription, group, cluster, name, ...rest } = REQUEST.parse(JSON.parse(stored));
  const aks = arm.service('aks', subscription);
  const title = `AKS pool ${name}`;
  const path = [group, cluster, name] as const;
  return {
    ...rest,
    aks,
    title,
    path,
    read: () => aks.read(`read ${title}`, signal, (sdk) => sdk.agentPools.get(...path)),
  };
}
