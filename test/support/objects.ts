import type { Condition, Labels, Node, Pod } from '../../core/objects/kinds.js';

export interface Traits {
  labels?: Labels;
  annotations?: Labels;
  conditions?: Condition[];
  ready?: boolean;
  cordoned?: boolean;
  kernelVersion?: string;
  osImage?: string;
}

export function node(name: string, traits: Traits = {}): Node {
  const { labels, annotations, conditions = [], ready = true, cordoned, ...nodeInfo } = traits;
  return {
    metadata: { name, uid: name, resourceVersion: '1', creationTimestamp: '2027-01-01T00:00:00Z', labels, annotations },
    spec: { unschedulable: cordoned },
    status: { conditions: [{ type: 'Ready', status: ready ? 'True' : 'Unknown' }, ...conditions], nodeInfo },
  };
}

export function pod(name: string, metadata: Partial<Pod['metadata']> = {}, priority = 0): Pod {
  return {
    metadata: { ...node(name).metadata, namespace: 'default', ...metadata },
    spec: { containers: [], priority },
  };
}
