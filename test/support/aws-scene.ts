import { onTestFinished } from 'vitest';
import { type Instance, type Pool, startAws } from '../../sandbox/aws/index.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { createDeployment } from '../../sandbox/workloads.js';
import { eventually } from './eventually.js';
import { createScene } from './scene.js';
import type { TestTemporal } from './temporal.js';

export const WEB = 'default/web';

/** Nodes on simulated EC2, behind one target group for the app `web`. The provider is found from their provider IDs. */
export async function createAwsScene(
  { cluster, temporal }: { cluster: SandboxCluster; temporal: TestTemporal },
  { nodes, policy, drainTime = 600 }: { nodes: string[]; policy?: object; drainTime?: number },
) {
  const aws = await startAws({ timing: { checkInterval: 100, failedChecks: 10, registrationDelay: 100, drainTime } });
  onTestFinished(() => aws.close());
  const { instances, group } = await aws.scene(cluster.machines, { nodes, service: WEB });
  await createDeployment(cluster, WEB, { replicas: 3 });
  await allHealthy(group);
  const file = { policy, clusters: { prod: { provider: undefined } } };
  const scene = createScene({ temporal, clusters: { prod: cluster }, file, env: aws.env });
  const instance = (name: string) => instances.find((candidate) => candidate.name === name) as Instance;
  return { ...scene, aws, group, instances, instance };
}

export function allHealthy(...pools: Pool[]) {
  return eventually(() => pools.every((pool) => pool.members().every(({ state }) => state === 'healthy')));
}
