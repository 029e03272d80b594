import { hookPod } from '../../activities/node-pods/hook.js';
import { probePod } from '../../activities/node-pods/probe.js';
import { nodePodsFix } from '../../activities/node-pods/refusal.js';
import { MINUTE } from '../../core/duration.js';
import type { Cluster, Fleet } from '../../core/fleet/model.js';
import { DEFAULT_SENTINEL } from '../../core/fleet/schema/node-pods.js';
import { nodeHooksOf, usesProbes } from '../../core/rights.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { nodePod, podsIn, rehearse } from '../../kubernetes/node-pod.js';
import { nodePodsOf } from '../../providers/registry.js';
import { attempt, type Finding, ok } from './finding.js';

const ANY_NODE = 'any-node';

/** The right to create a pod is not enough, as admission may refuse it. Dry runs pass through both. */
export async function checkNodePods(api: KubeApi, fleet: Fleet, cluster: Cluster): Promise<Finding[]> {
  const { policy } = cluster;
  const settings = nodePodsOf(cluster);
  const tryOut = (check: string, dryRun: () => Promise<unknown>) =>
    attempt(check, nodePodsFix(settings.namespace), async () => {
      await dryRun();
      return ok(check, `It would be admitted in ${settings.namespace}, with the image ${settings.image}.`);
    });

  const probe = nodePod(probePod(ANY_NODE, policy.reboot.required ?? DEFAULT_SENTINEL, settings));
  const hook = { ...hookPod(ANY_NODE, 'no-boot', { timeout: MINUTE, command: ['true'] }), ...settings, key: '' };
  const findings = await Promise.all([
    usesProbes(fleet, cluster)
      ? tryOut('Probe pod', () => api.create(`${podsIn(settings.namespace)}?dryRun=All`, probe))
      : [],
    nodeHooksOf(fleet, policy).length > 0 ? tryOut('Hook pod', () => rehearse(api, hook)) : [],
  ]);
  return findings.flat();
}
