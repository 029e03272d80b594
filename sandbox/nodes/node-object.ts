// What a kubelet tells the API server about its machine.
import { timestamp } from '../../core/duration.js';
import type { Condition } from '../../core/objects/kinds.js';
import type { Machine } from '../machine.js';

/** `Unknown` is what the node lifecycle controller writes when a kubelet falls silent. */
export type Readiness = 'True' | 'False' | 'Unknown';

const REASONS: Record<Readiness, Pick<Condition, 'reason' | 'message'>> = {
  True: { reason: 'KubeletReady', message: 'kubelet is posting ready status' },
  False: { reason: 'KubeletNotReady', message: 'container runtime network not ready' },
  Unknown: { reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' },
};

const SYSTEMS = {
  linux: { kernel: '6.8.0-50-generic', osImage: 'Ubuntu 24.04.1 LTS' },
  windows: { kernel: '10.0.20348.2966', osImage: 'Windows Server 2022 Datacenter' },
};

export function nodeObject(machine: Machine, address: string): object {
  const { name, zone, os = 'linux', cpu = '4', memory = '16Gi', pods = 110, ...spec } = machine.spec;
  const resources = { cpu, memory, pods: `${pods}` };
  const labels = {
    'kubernetes.io/hostname': name.slice(0, 63),
    'kubernetes.io/os': os,
    'kubernetes.io/arch': 'amd64',
    'topology.kubernetes.io/zone': zone,
    ...spec.labels,
  };
  const pressures = ['MemoryPressure', 'DiskPressure', 'PIDPressure'].map((type) => ({ type, status: 'False' }));
  return {
    metadata: { name, labels, annotations: spec.annotations },
    spec: { providerID: machine.providerId, taints: spec.taints },
    status: {
      capacity: resources,
      allocatable: resources,
      addresses: [{ type: 'InternalIP', address }],
      conditions: [...pressures, readyCondition('True')],
      nodeInfo: {
        ...bootInfo(machine),
        operatingSystem: os,
        architecture: 'amd64',
        osImage: spec.osImage ?? SYSTEMS[os].osImage,
        kubeletVersion: spec.kubeletVersion ?? 'v1.34.3',
        containerRuntimeVersion: 'containerd://2.1.4',
      },
    },
  };
}

/** A patch, so it holds only what a boot changes. */
export function nodeStatus(machine: Machine, readiness: Readiness): object {
  return { conditions: [readyCondition(readiness)], nodeInfo: bootInfo(machine) };
}

function bootInfo({ bootId, spec }: Machine): { bootID: string; kernelVersion: string } {
  return { bootID: bootId, kernelVersion: spec.kernel ?? SYSTEMS[spec.os ?? 'linux'].kernel };
}

function readyCondition(status: Readiness): Condition & { lastHeartbeatTime: string } {
  return { type: 'Ready', status, ...REASONS[status], lastHeartbeatTime: timestamp(), lastTransitionTime: timestamp() };
}
