// The short-lived pod through which Slipway acts on a node itself, to probe it, run a hook on it or reboot it.
import { createHash } from 'node:crypto';
import type { NodePods } from '../core/fleet/schema/node-pods.js';
import type { KubeObject, Labels } from '../core/objects/kinds.js';
import type { Errand } from '../core/objects/pods.js';
import { plainText } from '../core/text.js';
import type { KubeApi } from './api/client.js';
import { hasCode } from './api/errors.js';

export interface NodePodSpec extends NodePods {
  errand: Errand;
  node: string;
  /** Tells this pod from the node's others on the same errand. */
  key: string;
  /** For `sh`. Whatever a user wrote goes in `args`, where no shell reads it. */
  script: string;
  args: string[];
  /** The whole machine as root, or one of its folders to read as nobody, mounted at `FOLDER_MOUNT`. */
  access: 'machine' | { folder: string };
  /** The kubelet stops the pod after this, with or without a worker. */
  deadlineSeconds: number;
  graceSeconds?: number;
  resources?: object;
}

export interface NodePodStatus {
  phase?: string;
  reason?: string;
  containerStatuses?: {
    state?: {
      waiting?: { reason?: string };
      running?: object;
      terminated?: { exitCode: number; reason?: string; message?: string; finishedAt?: string };
    };
  }[];
}

export type NodePod = KubeObject & { status?: NodePodStatus };

export const FOLDER_MOUNT = '/host';
export const BOOT_ID_FILE = '/proc/sys/kernel/random/boot_id';
/** The kubelet copies the last 4 KB of this file into the pod's status, so reading it takes no right to logs. */
export const MESSAGE_FILE = '/dev/termination-log';

/**
 * Runs what follows as the node's own init would. `env` is named by its path, and finds the program on the node:
 * given a bare name, some builds of BusyBox run their own program of that name.
 */
export const ON_THE_NODE =
  'nsenter -t 1 -m -u -i -n -- /usr/bin/env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Answers that trying again will not change. */
export const FORBIDDING: number[] = [400, 401, 403, 404, 422];

const NOBODY = 65534;
const CANNOT_PULL = ['ErrImagePull', 'ImagePullBackOff', 'ErrImageNeverPull', 'InvalidImageName'];
const CANNOT_START = ['CreateContainerConfigError', 'CreateContainerError'];

export function podsIn(namespace: string): string {
  return `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
}

export function nodePodName({ errand, node, key }: Pick<NodePodSpec, 'errand' | 'node' | 'key'>): string {
  return `slipway-${errand}-${node.replaceAll('.', '-').slice(0, 30)}-${digest(`${node} ${key}`)}`;
}

/** Matches the pods on this errand, on one node or on all. */
export function selectorFor(errand: Errand, node?: string): string {
  return Object.entries(labelsFor(errand, node))
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
}

/** A kubelet that is short of disk, process IDs or room admits only a critical pod. */
export function nodePod(spec: NodePodSpec, isCritical = false): object {
  const { errand, node, image, namespace, access } = spec;
  const reach = access === 'machine' ? WHOLE_MACHINE : oneFolder(access.folder);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: nodePodName(spec), namespace, labels: labelsFor(errand, node) },
    spec: {
      nodeName: node,
      tolerations: [{ operator: 'Exists' }],
      priorityClassName: isCritical ? 'system-node-critical' : undefined,
      restartPolicy: 'Never',
      activeDeadlineSeconds: spec.deadlineSeconds,
      terminationGracePeriodSeconds: spec.graceSeconds ?? 1,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      ...reach.pod,
      containers: [
        {
          name: errand,
          image,
          command: ['sh', '-c', literal(spec.script), `slipway-${errand}`],
          args: spec.args.map(literal),
          resources: spec.resources,
          ...reach.container,
        },
      ],
    },
  };
}

/** The pod that a dry run admits. A quota or a policy may keep the critical priority class from the namespace. */
export function rehearse(api: KubeApi, spec: NodePodSpec): Promise<{ pod: object; isCritical: boolean }> {
  const attempt = async (isCritical: boolean) => {
    const pod = nodePod(spec, isCritical);
    await api.create(`${podsIn(spec.namespace)}?dryRun=All`, pod);
    return { pod, isCritical };
  };
  return attempt(true).catch((error) => (hasCode(error, ...FORBIDDING) ? attempt(false) : Promise.reject(error)));
}

/** Without a grace period, since the node's kubelet may be in no state to confirm. */
export function removeNodePod(api: KubeApi, { metadata: { namespace = '', name, uid } }: KubeObject): Promise<void> {
  return api.delete(`${podsIn(namespace)}/${name}`, { gracePeriodSeconds: 0, preconditions: { uid } });
}

/** Why the pod's container does not start, in words that follow the pod's name. `setting` is where its image is set. */
export function whyNotStarted(status: NodePodStatus | undefined, image: string, setting: string): string | undefined {
  const reason = status?.containerStatuses?.[0]?.state?.waiting?.reason ?? '';
  if (CANNOT_PULL.includes(reason)) {
    return `cannot pull ${plainText(image)} (${reason}). Set ${setting} to an image that the node can pull.`;
  }
  return CANNOT_START.includes(reason) ? `cannot start (${reason}). Look at its events.` : undefined;
}

const WHOLE_MACHINE = {
  // A node whose pod network is broken is one that most needs the work.
  pod: { hostPID: true, hostNetwork: true },
  container: { securityContext: { privileged: true, runAsUser: 0 } },
};

function oneFolder(path: string) {
  return {
    pod: { volumes: [{ name: 'host', hostPath: { path, type: 'Directory' } }] },
    container: {
      volumeMounts: [{ name: 'host', mountPath: FOLDER_MOUNT, readOnly: true }],
      securityContext: {
        runAsNonRoot: true,
        runAsUser: NOBODY,
        runAsGroup: NOBODY,
        allowPrivilegeEscalation: false,
        readOnlyRootFilesystem: true,
        capabilities: { drop: ['ALL'] },
        seccompProfile: { type: 'RuntimeDefault' },
      },
    },
  };
}

/** Node names can be longer than a label's value, hence the digest. */
function labelsFor(errand: Errand, node?: string): Labels {
  const labels = { 'app.kubernetes.io/name': 'slipway', 'app.kubernetes.io/component': errand };
  return node === undefined ? labels : { ...labels, 'slipway/node': digest(node) };
}

/** The kubelet expands `$(NAME)` in a command, and turns `$$` into `$`. */
function literal(text: string): string {
  return text.replace(/\$(?=[$(])/g, () => '$$');
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}
