// What the pod provider's pod does on a real node. No command is ever run here.
import type { Container } from '../core/objects/kinds.js';
import type { Machines } from './machine.js';

/** Reboots a machine when a reboot pod for its current boot starts on it. Returns the way to stop. */
export function simulateRebootPods(machines: Machines): () => void {
  return machines.onPodStarted(({ metadata, spec }, machine) => {
    const container: (Container & { args?: string[] }) | undefined = spec.containers[0];
    const isRebootPod = metadata.labels?.['app.kubernetes.io/component'] === 'reboot';
    if (isRebootPod && container?.args?.[0] === machine.bootId) machine.reboot();
  });
}
