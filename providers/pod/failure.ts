import { plainText } from '../../core/text.js';
import { type NodePodStatus, whyNotStarted } from '../../kubernetes/node-pod.js';

const SHUT_DOWN = ['Terminated', 'NodeShutdown', 'Shutdown'];
const LAST_PLAIN_EXIT = 128;

/** Why the pod will not reboot its node, in words that follow the pod's name. */
export function failureOf(status: NodePodStatus = {}, image: string): string | undefined {
  const obstacle = whyNotStarted(status, image, 'provider.image');
  if (obstacle) return obstacle;
  const { terminated } = status.containerStatuses?.[0]?.state ?? {};
  if (status.phase !== 'Failed' || SHUT_DOWN.includes(status.reason ?? '')) return undefined;
  if (status.reason || !terminated) {
    return `failed (${plainText(status.reason ?? 'no reason given')}). Look at it with kubectl describe.`;
  }
  // A reboot that works kills the pod that asked for it, and the kubelet may say so before it reports the new boot.
  if (terminated.exitCode > LAST_PLAIN_EXIT && terminated.reason !== 'OOMKilled') return undefined;
  return `failed with exit code ${terminated.exitCode}. Read its log: the image needs sh and nsenter, and the node needs reboot.`;
}
