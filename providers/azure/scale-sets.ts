import type { VirtualMachine, VirtualMachineScaleSet, VirtualMachineScaleSetVM } from '@azure/arm-compute';
import { collect } from '../../core/collections.js';
import { AUTOSCALED, type GroupMember, type NodeGroup, type ScaleSetId } from './node-group.js';
import type { ResourceManager } from './resource-manager.js';

const AUTOSCALER_TAGS = ['cluster-autoscaler-enabled', 'k8s.io_cluster-autoscaler_enabled'];

export function scaleSet(arm: ResourceManager, id: ScaleSetId): NodeGroup {
  const { subscription, group, kind, name } = id;
  const title = `scale set ${name}`;
  return {
    title,

    async read(signal) {
      const set = await arm.read(`read ${title}`, signal, async (sdk) =>
        (await sdk.compute(subscription)).virtualMachineScaleSets.get(group, name),
      );
      return {
        size: set.sku?.capacity ?? 0,
        provisioningState: set.provisioningState,
        objection: objectionTo(set),
        resize: (capacity, resizing) =>
          arm.change(`grow ${title}`, resizing, async (sdk) => {
            const sets = (await sdk.compute(subscription)).virtualMachineScaleSets;
            await sets.update(group, name, { sku: { ...set.sku, capacity } }, { ifMatch: set.etag }).submitted();
          }),
      };
    },

    members: (signal) =>
      arm.read(`list the machines of ${title}`, signal, async (sdk) => {
        const compute = await sdk.compute(subscription);
        if (kind === 'flexible') return flexibleMembers(id, await collect(compute.virtualMachines.list(group)));
        return uniformMembers(id, await collect(compute.virtualMachineScaleSetVMs.list(group, name)));
      }),

    // Lowering the capacity instead would let Azure choose the machine.
    remove: (member, signal) =>
      arm.change(`delete machine ${member.name} of ${title}`, signal, async (sdk) => {
        const compute = await sdk.compute(subscription);
        const deletion =
          kind === 'flexible'
            ? compute.virtualMachines.delete(group, member.name)
            : compute.virtualMachineScaleSets.deleteInstances(group, name, { instanceIds: [member.name] });
        await deletion.submitted();
      }),
  };
}

function objectionTo({ tags = {}, sku }: VirtualMachineScaleSet): string | undefined {
  if (AUTOSCALER_TAGS.some((tag) => tags[tag] === 'true')) return AUTOSCALED;
  if (tags['aks-managed-poolName']) return 'AKS owns it, but the node does not name its pool. Allow another remedy.';
  return sku?.capacity === undefined ? 'it has no profile to make machines from. Allow another remedy.' : undefined;
}

function uniformMembers(set: ScaleSetId, machines: VirtualMachineScaleSetVM[]): GroupMember[] {
  return machines
    .toSorted((a, b) => Number(a.instanceId) - Number(b.instanceId))
    .map(({ instanceId: name = '', osProfile: os }) => ({
      ...set,
      scaleSet: set.name,
      name,
      hostName: os?.computerName,
    }));
}

function flexibleMembers(set: ScaleSetId, machines: VirtualMachine[]): GroupMember[] {
  return machines
    .filter((machine) => machine.virtualMachineScaleSet?.id?.toLowerCase().endsWith(`/${set.name.toLowerCase()}`))
    .toSorted((a, b) => Number(a.timeCreated) - Number(b.timeCreated))
    .map(({ name = '', osProfile }) => ({ ...set, name, hostName: osProfile?.computerName }));
}
