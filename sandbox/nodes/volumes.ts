import { createHash } from 'node:crypto';
import type { PersistentVolumeClaim, Pod } from '../../core/objects/kinds.js';
import { isFinished } from '../../core/objects/pods.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import type { Timings } from '../timings.js';

interface Use {
  node: string;
  claimPath: string;
}

interface Mount extends Use {
  state: 'wanted' | 'changing' | 'attached';
  /** The VolumeAttachment's path. A volume on the node's own disk has none. */
  attachment?: string;
  isShared?: boolean;
  detachAt?: number;
}

const ATTACHMENTS = '/apis/storage.k8s.io/v1/volumeattachments';
const RETRY_INTERVAL = 200;

/** Stands in for the attach-detach controller and a CSI driver. */
export class Volumes {
  readonly #api: KubeApi;
  readonly #timings: Timings;
  readonly #wakeAt: (time: number) => void;
  readonly #mounts = new Map<string, Mount>();

  constructor(api: KubeApi, timings: Timings, wakeAt: (time: number) => void) {
    this.#api = api;
    this.#timings = timings;
    this.#wakeAt = wakeAt;
  }

  attached(pod: Pod): boolean {
    return usesOf(pod).every((use) => this.#mounts.get(keyOf(use))?.state === 'attached');
  }

  advance(pods: Pod[]): void {
    const uses = new Map(pods.flatMap(usesOf).map((use) => [keyOf(use), use]));
    for (const [key, use] of uses) {
      const mount: Mount = this.#mounts.get(key) ?? { ...use, state: 'wanted' };
      this.#mounts.set(key, mount);
      mount.detachAt = undefined;
      if (mount.state === 'wanted' && !this.#isTaken(mount, uses)) this.#change(mount, () => this.#attach(mount));
    }
    for (const [key, mount] of this.#mounts) {
      if (uses.has(key) || mount.state === 'changing') continue;
      mount.detachAt ??= Date.now() + this.#timings.volumeDetach;
      if (Date.now() < mount.detachAt) this.#wakeAt(mount.detachAt);
      else this.#change(mount, () => this.#detach(mount));
    }
  }

  /** A disk that only one node can attach stays with the pods that have it. */
  #isTaken({ node, claimPath }: Mount, uses: Map<string, Use>): boolean {
    return [...this.#mounts].some(
      ([key, other]) =>
        other.claimPath === claimPath &&
        other.node !== node &&
        uses.has(key) &&
        other.state !== 'wanted' &&
        !other.isShared,
    );
  }

  #change(mount: Mount, change: () => Promise<void>): void {
    const before = mount.state;
    mount.state = 'changing';
    change().then(
      () => this.#wakeAt(Date.now()),
      () => {
        mount.state = before;
        this.#wakeAt(Date.now() + RETRY_INTERVAL);
      },
    );
  }

  async #attach(mount: Mount): Promise<void> {
    const { volumeName } = (await this.#api.get<PersistentVolumeClaim>(mount.claimPath)).spec;
    if (!volumeName) throw new Error('The claim is not bound yet');
    type Volume = { spec: { accessModes: string[]; local?: object; hostPath?: object; csi?: { driver: string } } };
    const volume = await this.#api.get<Volume>(`/api/v1/persistentvolumes/${volumeName}`);
    if (!volume.spec.local && !volume.spec.hostPath) {
      const name = `csi-${createHash('sha256').update(`${volumeName} ${mount.node}`).digest('hex')}`;
      const attacher = volume.spec.csi?.driver ?? 'sandbox.slipway';
      const spec = { attacher, nodeName: mount.node, source: { persistentVolumeName: volumeName } };
      await this.#api.create(ATTACHMENTS, { metadata: { name }, spec }).catch((error) => {
        if (!hasCode(error, 409)) throw error;
      });
      mount.attachment = `${ATTACHMENTS}/${name}`;
      await this.#api.patch(`${mount.attachment}/status`, { status: { attached: true } });
    }
    mount.isShared = !mount.attachment || volume.spec.accessModes.some((mode) => mode.endsWith('Many'));
    mount.state = 'attached';
  }

  async #detach(mount: Mount): Promise<void> {
    if (mount.attachment) await this.#api.delete(mount.attachment);
    this.#mounts.delete(keyOf(mount));
  }
}

function usesOf(pod: Pod): Use[] {
  const node = pod.spec.nodeName;
  if (!node || isFinished(pod)) return [];
  const claims = `/api/v1/namespaces/${pod.metadata.namespace}/persistentvolumeclaims`;
  const names = pod.spec.volumes?.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []) ?? [];
  return names.map((name) => ({ node, claimPath: `${claims}/${name}` }));
}

function keyOf({ node, claimPath }: Use): string {
  return `${node} ${claimPath}`;
}
