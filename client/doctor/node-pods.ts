import type { ClusterLink } from '../../activities/cluster-link.js';
import { hookPod } from '../../activities/node-pods/hook.js';
import { probePod } from '../../activities/node-pods/probe.js';
import { nodePodsFix } from '../../activities/node-pods/refusal.js';
import { MINUTE } from '../../core/duration.js';
import { DEFAULT_SENTINEL } from '../../core/fleet/schema/node-pods.js';
import type { Node } from '../../core/objects/kinds.js';
import { isWindows } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import { nodeHooksOf, usesProbes } from '../../core/rights.js';
import { nodePod, podsIn, rehearse } from '../../kubernetes/node-pod.js';
import { nodePodsOf } from '../../providers/registry.js';
import { attempt, type Finding, ok } from './finding.js';

/** Dry runs pass through RBAC and admission as the real pods would. */
export async function checkNodePods(link: ClusterLink, nodes: Node[]): Promise<Finding[]> {
  const node = nodes.find((candidate) => !isWindows(candidate));
  if (!node) return [];
  const { policy } = link.settings;
  const settings = nodePodsOf(link.settings);
  const tryOut = (check: string, dryRun: (signal: AbortSignal) => Promise<unknown>) =>
    attempt(check, nodePodsFix(settings.namespace), async (signal) => {
      await dryRun(signal);
      return ok(check, `It would be admitted in ${settings.namespace}, with the image ${settings.image}.`);
    });

  const probe = nodePod(probePod(nameOf(node), policy.reboot.required ?? DEFAULT_SENTINEL, settings));
  const hook = { ...hookPod(node, { timeout: MINUTE }, ['true']), ...settings, key: 'doctor' };
  const findings = await Promise.all([
    usesProbes(link.fleet(), link.settings)
      ? tryOut('Probe pod', (signal) =>
          link.api.until(signal).create(`${podsIn(settings.namespace)}?dryRun=All`, probe),
        )
      : [],
    nodeHooksOf(link.fleet(), policy).length > 0
      ? tryOut('Hook pod', (signal) => rehearse(link.api.until(signal), hook))
      : [],
  ]);
  return findings.flat();
}
