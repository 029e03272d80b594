import { createHash } from 'node:crypto';
import type { Labels } from '../../core/objects/kinds.js';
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

const BOOT_ID_FILE = '/proc/sys/kernel/random/boot_id';
const HOST_ROOT = '/proc/1/root';
/** The kubelet gives up on the pod after this, so that an image which arrives hours later reboots nothing. */
const DEADLINE_SECONDS = 600;

/** Node names can be longer than a label's value, hence the digest. */
export function labelsFor(node: string): Labels {
  return { 'app.kubernetes.io/name': 'slipway', 'app.kubernetes.io/component': 'reboot', 'slipway/node': digest(node) };
}

export function podNameFor(node: string, bootId: string): string {
  return `slipway-reboot-${node.replaceAll('.', '-').slice(0, 30)}-${digest(`${node} ${bootId}`)}`;
}

export function rebootPod(
  node: string,
  bootId: string,
  { image, namespace }: PodSettings,
  isCritical: boolean,
): object {
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: podNameFor(node, bootId), namespace, labels: labelsFor(node) },
    spec: {
      nodeName: node,
      tolerations: [{ operator: 'Exists' }],
      // A kubelet that is short of disk, process IDs or room admits no other pod.
      priorityClassName: isCritical ? 'system-node-critical' : undefined,
      restartPolicy: 'Never',
      activeDeadlineSeconds: DEADLINE_SECONDS,
      terminationGracePeriodSeconds: 1,
      hostPID: true,
      // A node whose pod network is broken is one that most needs a reboot.
      hostNetwork: true,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      containers: [
        {
          name: 'reboot',
          image,
          command: ['sh', '-c', REBOOT_SCRIPT, 'slipway-reboot'],
          args: [bootId, BOOT_ID_FILE, HOST_ROOT],
          securityContext: { privileged: true, runAsUser: 0 },
          resources: { requests: { cpu: '10m', memory: '16Mi' }, limits: { cpu: '500m', memory: '64Mi' } },
        },
      ],
    },
  };
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
