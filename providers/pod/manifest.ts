import { BOOT_ID_FILE, type NodePodSpec, nodePodName } from '../../kubernetes/node-pod.js';
import type { PodSettings } from './descriptor.js';

/**
 * Takes the boot ID to end, the file that holds the current one, and the host's root folder. A kubelet may start the pod
 * again after the boot, whatever its restart policy, so the comparison is what rules out a second reboot.
 *
 * It names the host's `reboot` by its path. Given the bare name, some builds of BusyBox run their own, whose signal
 * systemd takes as an order to reload itself. The program is often a link that resolves only on the host.
 */
export const REBOOT_SCRIPT: string = [
  'set -eu',
  'read -r current < "$2"',
  'if [ "$current" != "$1" ]; then echo "The machine has already rebooted."; exit 0; fi',
  'folders="$PATH:/usr/sbin:/sbin" IFS=:',
  'for folder in $folders; do',
  '  if [ -x "$3$folder/reboot" ] || [ -L "$3$folder/reboot" ]; then exec nsenter -t 1 -m -- "$folder/reboot"; fi',
  'done',
  'exec nsenter -t 1 -m -- reboot',
].join('\n');

const HOST_ROOT = '/proc/1/root';
/** So that an image which arrives hours later reboots nothing. */
const DEADLINE_SECONDS = 600;

export function podNameFor(node: string, bootId: string): string {
  return nodePodName({ errand: 'reboot', node, key: bootId });
}

export function rebootPod(node: string, bootId: string, { image, namespace }: PodSettings): NodePodSpec {
  return {
    ...{ errand: 'reboot', node, key: bootId, image, namespace, access: 'machine' },
    script: REBOOT_SCRIPT,
    args: [bootId, BOOT_ID_FILE, HOST_ROOT],
    deadlineSeconds: DEADLINE_SECONDS,
    resources: { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '500m', memory: '64Mi' } },
  };
}
