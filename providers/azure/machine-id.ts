// From a node to its virtual machine, by provider ID alone: names differ between Kubernetes and Azure.

import { PermanentError } from '../../core/errors.js';
import type { Node } from '../../core/objects/kinds.js';
import type { Obstacle } from '../../core/reason.js';
import { obstacleOn } from '../failures.js';
import { AZURE_CLOUDS, azureCloudNamed, azureCloudOfRegion, type ChosenCloud } from './cloud.js';

export interface ResourceGroup {
  subscription: string;
  group: string;
}

export interface MachineId extends ResourceGroup {
  /** Only for a uniform scale set. A machine of a flexible one is addressed like a single one. */
  scaleSet?: string;
  /** The machine's name, or its number in a uniform scale set. */
  name: string;
}

const GROUP = /^(?:azure:\/\/)?\/subscriptions\/([\w-]+)\/resourceGroups\/([\p{L}\p{N}_.()-]+)(?<!\.)(\/.*)?$/iu;
const UNIFORM =
  /^\/providers\/Microsoft\.Compute\/virtualMachineScaleSets\/(\w[\w.-]*)\/virtualMachines\/(?:\1_)?(\d+)$/i;
const SINGLE = /^\/providers\/Microsoft\.Compute\/virtualMachines\/(\w[\w.-]*)$/i;

/** The resource group that any resource ID lies in. */
export function parseGroup(id: string): ResourceGroup | undefined {
  const [, subscription, group] = GROUP.exec(id) ?? [];
  return subscription && group ? { subscription, group } : undefined;
}

/** Reads a provider ID or a machine's resource ID. */
export function parseMachineId(id: string): MachineId | undefined {
  const place = parseGroup(id);
  const rest = GROUP.exec(id)?.[3] ?? '';
  const [, scaleSet, name = SINGLE.exec(rest)?.[1]] = UNIFORM.exec(rest) ?? [];
  return place && name ? { ...place, scaleSet, name } : undefined;
}

/** In lower case, since Azure and Kubernetes spell the same ID differently. */
export function groupPath({ subscription, group }: ResourceGroup): string {
  return `/subscriptions/${subscription}/resourceGroups/${group}`.toLowerCase();
}

export function machinePath(machine: MachineId): string {
  const parent = machine.scaleSet ? `virtualMachineScaleSets/${machine.scaleSet}/` : '';
  return `${groupPath(machine)}/providers/Microsoft.Compute/${parent}virtualMachines/${machine.name}`.toLowerCase();
}

/** Throws, before any call to Azure, for a node that is not a machine of the chosen cloud. */
export function machineOf(node: Node, chosen: ChosenCloud): MachineId {
  const machine = parseMachineId(node.spec.providerID ?? '');
  const obstacle = obstacleOf(node, chosen);
  if (machine && !obstacle) return machine;
  throw new PermanentError(`${obstacle?.message} ${obstacle?.remedy}`);
}

export function obstacleOf(node: Node, chosen: ChosenCloud): Obstacle | undefined {
  if (parseMachineId(node.spec.providerID ?? '')) return wrongCloud(node, chosen);
  const remedy = 'Leave it out of the selection, or use the pod or command provider.';
  return obstacleOn(node, 'not-an-azure-machine', 'has no provider ID of an Azure virtual machine.', remedy);
}

function wrongCloud(node: Node, { cloud, source }: ChosenCloud): Obstacle | undefined {
  const region = node.metadata.labels?.['topology.kubernetes.io/region'];
  const isCustom = !AZURE_CLOUDS.some(({ resourceManager }) => resourceManager === cloud.resourceManager);
  if (!region || isCustom) return undefined;
  const marked = azureCloudOfRegion(region);
  if ((marked ?? azureCloudNamed('public'))?.resourceManager === cloud.resourceManager) return undefined;
  const cause = `is in region ${region}, which is not part of ${cloud.name} (chosen from ${source}).`;
  const remedy = `Set provider.cloud to ${marked?.name ?? "that region's cloud"} in the fleet file.`;
  return obstacleOn(node, 'wrong-azure-cloud', cause, remedy);
}
