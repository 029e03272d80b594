import type { SandboxCluster } from '../../sandbox/cluster.js';
import { eventually } from './eventually.js';
import { getNode } from './records.js';
import type { Scene } from './scene.js';

/** The inventory watcher of the scene's cluster `dev`. */
export function watcherOf(scene: Scene) {
  const report = () => scene.slipway.changes({ fleet: scene.name, clusters: ['dev'] });
  const status = async () => (await report()).watchers[0];
  /** Waits for a round that began after now. */
  async function looked() {
    for (let round = 0; round < 2; round++) {
      const last = (await status())?.checkedAt;
      await eventually(async () => (await status())?.checkedAt !== last);
    }
  }
  return { report, status, looked };
}

export async function rebootFromOutside(cluster: SandboxCluster, name: string) {
  const { bootId } = cluster.machines.get(name);
  cluster.machines.get(name).reboot();
  await eventually(async () => (await getNode(cluster, name)).status?.nodeInfo?.bootID !== bootId);
}
