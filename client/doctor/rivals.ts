// Other controllers that drain or reboot nodes. They know nothing of Slipway's budget or windows.

import type { DaemonSet, Workload } from '../../core/objects/kinds.js';
import { nameOf } from '../../core/objects/pods.js';
import { listSome } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { pathOf } from '../../kubernetes/paths.js';
import { declared } from '../../providers/registry.js';
import { type Finding, ok, warning } from './finding.js';

/** By a word in a workload's name or images. */
const RIVALS: Record<string, RegExp> = {
  kured: /\bkured\b/,
  'system-upgrade-controller': /\bsystem-upgrade-controller\b/,
  'The Flatcar update operator': /\b(flatcar|container)-linux-update-(operator|agent)\b/,
  'The Bottlerocket update operator': /\b(bottlerocket-update-operator|brupop)\b/,
  "OpenShift's Machine Config Operator": /\bmachine-config-(controller|daemon)\b/,
  'Medik8s remediation': /\b(self-node|fence-agents)-remediation\b/,
  Draino: /\bdraino\b/,
  ...Object.assign({}, ...declared('rivals')),
};

export async function checkRivals(api: KubeApi): Promise<Finding[]> {
  const [daemonSets, deployments] = await Promise.all([
    api.list<DaemonSet>(pathOf('daemonsets')),
    api.list<Workload>(pathOf('deployments')),
  ]);
  const running = [
    ...daemonSets.filter(({ status }) => status?.desiredNumberScheduled !== 0),
    ...deployments.filter(({ spec }) => spec.replicas !== 0),
  ];
  const findings = Object.entries(RIVALS).flatMap(([rival, pattern]): Finding[] => {
    const found = running.filter((workload) => wordsOf(workload).some((words) => pattern.test(words)));
    if (found.length === 0) return [];
    const message = `${rival} (${listSome(found.map(nameOf))}) takes nodes out too, outside Slipway's budget and windows.`;
    return [warning('Rivals', message, 'Remove it, or keep the two to different nodes or times.')];
  });
  return findings.length > 0 ? findings : [ok('Rivals', 'No other known controller drains or reboots nodes.')];
}

function wordsOf({ metadata, spec }: DaemonSet | Workload): string[] {
  return [metadata.name, ...spec.template.spec.containers.flatMap(({ image }) => image ?? [])];
}
