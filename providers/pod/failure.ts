import { plainText } from '../../core/text.js';

export interface RebootPodStatus {
  phase?: string;
  reason?: string;
  containerStatuses?: {
    state?: { waiting?: { reason?: string }; terminated?: { exitCode: number; reason?: string } };
  }[];
}

const CANNOT_PULL = ['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull', 'InvalidImageName'];
const CANNOT_START = ['CreateContainerConfigError', 'CreateContainerError'];
const SHUT_DOWN = ['Terminated', 'NodeShutdown', 'Shutdown'];
const LAST_PLAIN_EXIT = 128;

/** Why the pod will not reboot its node, in words that follow the pod's name. */
export function failureOf(status: RebootPodStatus = {}, image: string): string | undefined {
  const { waiting, terminated } = status.containerStatuses?.[0]?.state ?? {};
  const waitingFor = waiting?.reason ?? '';
  if (CANNOT_PULL.includes(waitingFor)) {
    return `cannot pull ${image} (${waitingFor}). Set provider.image to an image that the node can pull.`;
  }
  if (CANNOT_START.includes(waitingFor)) return `cannot start (${waitingFor}). Look at its events.`;
  if (status.phase !== 'Failed' || SHUT_DOWN.includes(status.reason ?? '')) return undefined;
  if (status.reason || !terminated) {
    return `failed (${plainText(status.reason ?? 'no reason given')}). Look at it with kubectl describe.`;
  }
  // A reboot that works kills the pod that asked for it, and the kubelet may say so before it reports the new boot.
  if (terminated.exitCode > LAST_PLAIN_EXIT && terminated.reason !== 'OOMKilled') return undefined;
  return `failed with exit code ${terminated.exitCode}. Read its log: the image needs sh and nsenter, and the node needs reboot.`;
}
