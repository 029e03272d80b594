import { createDaemonSet, createDeployment, createPdb } from '../workloads.js';
import type { Demo } from './demo.js';
import type { Site } from './sites.js';

export const SHOP = 'shop/web';

/** Two apps with their PDBs, and a DaemonSet. Customers come as soon as it is up. */
export async function openShop(demo: Demo, { cluster, balancer }: Site): Promise<void> {
  await Promise.all([
    createDeployment(cluster, SHOP, { replicas: 3 }),
    createDeployment(cluster, 'shop/orders', { replicas: 2 }),
    createDaemonSet(cluster, 'monitoring/agent'),
  ]);
  await Promise.all([SHOP, 'shop/orders'].map((app) => createPdb(cluster, app, { minAvailable: 1 })));
  await demo.sendTraffic(cluster, balancer);
}
