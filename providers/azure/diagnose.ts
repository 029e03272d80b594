// What `slipway doctor` says about Azure. Rights are read from Azure's own list, so nothing is tried out.

import * as z from 'zod';
import { groupBy } from '../../core/collections.js';
import type { Node } from '../../core/objects/kinds.js';
import { count } from '../../core/text.js';
import { finding } from '../failures.js';
import type { Finding } from '../provider.js';
import { agentPoolNameOf, clusterOwning } from './agent-pools.js';
import { isAksNode } from './lockdown.js';
import { groupPath, machineOf, obstacleOf, type ResourceGroup } from './machine-id.js';
import type { ResourceManager } from './resource-manager.js';

const COMPUTE = 'Microsoft.Compute';
const AKS = 'Microsoft.ContainerService/managedClusters';

/** The actions that each feature needs. docs/azure.md lists the same. */
const RIGHTS = {
  balancers: ['Microsoft.Network/loadBalancers/read'],
  locks: ['Microsoft.Authorization/locks/read'],
  restartUniform: [`${COMPUTE}/virtualMachineScaleSets/virtualMachines/restart/action`],
  restartSingle: [`${COMPUTE}/virtualMachines/read`, `${COMPUTE}/virtualMachines/restart/action`],
  growUniform: ['read', 'write', 'delete/action', 'virtualMachines/read'].map(
    (action) => `${COMPUTE}/virtualMachineScaleSets/${action}`,
  ),
  growFlexible: [
    `${COMPUTE}/virtualMachineScaleSets/read`,
    `${COMPUTE}/virtualMachineScaleSets/write`,
    `${COMPUTE}/virtualMachines/delete`,
  ],
  upgradeAks: ['read', 'write', 'upgradeProfiles/read', 'upgradeNodeImageVersion/action', 'abort/action'].map(
    (action) => `${AKS}/agentPools/${action}`,
  ),
  growAks: [
    'read',
    'agentPools/read',
    'agentPools/write',
    'agentPools/machines/read',
    'agentPools/deleteMachines/action',
  ].map((action) => `${AKS}/${action}`),
};

const PERMISSION = z.object({ actions: z.array(z.string()), notActions: z.array(z.string()).default([]) });

export async function diagnose(arm: ResourceManager, nodes: Node[], signal: AbortSignal): Promise<Finding[]> {
  const cloud = cloudFinding(arm, nodes);
  if (cloud.status === 'failed') return [cloud];
  const credentials = await finding('Azure credentials', 'See "Credentials" in docs/azure.md.', async () => {
    await arm.signIn(signal);
    return `Signed in at ${arm.chosen.cloud.authority}.`;
  });
  if (credentials.status === 'failed') return [cloud, credentials];
  const machines = nodes.filter((node) => !obstacleOf(node, arm.chosen));
  const groups = groupBy(machines, (node) => groupPath(machineOf(node, arm.chosen)));
  const rights = [...groups.values()].flatMap((own) =>
    own[0] ? rightsFindings(arm, machineOf(own[0], arm.chosen), own, signal) : [],
  );
  return [cloud, credentials, ...(await Promise.all(rights))];
}

function cloudFinding({ chosen }: ResourceManager, nodes: Node[]): Finding {
  const check = 'Azure cloud';
  const obstacles = nodes.flatMap((node) => obstacleOf(node, chosen) ?? []);
  const elsewhere = obstacles.find(({ code }) => code === 'wrong-azure-cloud');
  if (elsewhere) return { check, status: 'failed', message: elsewhere.message, fix: elsewhere.remedy };
  const message = `Using ${chosen.cloud.name} (${chosen.cloud.resourceManager}), from ${chosen.source}.`;
  const [stray] = obstacles;
  if (!stray) return { check, status: 'ok', message };
  const strays = `Slipway cannot restart ${count(obstacles.length, 'node')}: ${stray.message}`;
  return { check, status: 'warning', message: `${message} ${strays}`, fix: stray.remedy };
}

function rightsFindings(arm: ResourceManager, place: ResourceGroup, nodes: Node[], signal: AbortSignal) {
  const byKind = (uniform: string[], other: string[]) =>
    nodes.flatMap((node) => (machineOf(node, arm.chosen).scaleSet ? uniform : other));
  const maintaining = [...RIGHTS.balancers, ...byKind(RIGHTS.restartUniform, RIGHTS.restartSingle)];
  const forLockdown = async () => {
    await requireRights(arm, groupPath(place), RIGHTS.locks, signal);
    if (nodes.some(isAksNode)) await clusterOwning(arm, place, signal);
  };
  const onCluster = async (needed: string[]) => {
    const owner = await clusterOwning(arm, place, signal);
    return requireRights(arm, `${groupPath(owner)}/providers/${AKS}/${owner.cluster}`, needed, signal);
  };
  const hasPools = nodes.some(agentPoolNameOf);
  const forGrowth = () =>
    hasPools
      ? onCluster(RIGHTS.growAks)
      : requireRights(arm, groupPath(place), byKind(RIGHTS.growUniform, RIGHTS.growFlexible), signal);
  return [
    judge(`maintain the nodes of ${place.group}`, 'failed', requireRights(arm, groupPath(place), maintaining, signal)),
    judge(`see whether ${place.group} is locked down`, 'warning', forLockdown()),
    judge(`use add-node for ${place.group}`, 'warning', forGrowth()),
    ...(hasPools ? [judge(`use slipway upgrade for ${place.group}`, 'warning', onCluster(RIGHTS.upgradeAks))] : []),
  ];
}

async function judge(purpose: string, severity: Finding['status'], granted: Promise<void>): Promise<Finding> {
  const fix = `To ${purpose}, assign the role in docs/azure.md to the worker's identity.`;
  const found = await finding('Azure rights', fix, () => granted.then(() => `The worker may ${purpose}.`));
  return found.status === 'ok' ? found : { ...found, status: severity };
}

async function requireRights(arm: ResourceManager, scope: string, needed: string[], signal: AbortSignal) {
  // The authorization SDK, which could page through this, has no method that takes a resource's ID.
  const path = `${scope}/providers/Microsoft.Authorization/permissions?api-version=2022-04-01`;
  const granted = await arm.getAll(`read the worker's rights on ${scope}`, signal, path, PERMISSION);
  const allows = (action: string) =>
    granted.some(({ actions, notActions }) => covers(actions, action) && !covers(notActions, action));
  const lacking = [...new Set(needed)].filter((action) => !allows(action));
  if (lacking.length > 0) throw new Error(`The worker lacks ${lacking.join(', ')}.`);
}

function covers(patterns: string[], action: string): boolean {
  const toRegExp = (pattern: string) => pattern.replace(/[^\w/*]/g, '\\$&').replaceAll('*', '.*');
  return patterns.some((pattern) => new RegExp(`^${toRegExp(pattern)}$`, 'i').test(action));
}
