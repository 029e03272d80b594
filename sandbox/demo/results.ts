// What a scenario achieved, by the machines', the API servers' and the clients' own records.

import type { Node } from '../../core/objects/kinds.js';
import { isCordoned, isMarked, isReady } from '../../core/objects/nodes.js';
import { count } from '../../core/text.js';
import type { SandboxCluster } from '../cluster.js';
import type { AuditEntry } from '../plane/audit.js';
import type { Demo } from './demo.js';
import type { Result } from './scenario.js';
import type { RunView } from './screen.js';

export function runResult({ id, state }: RunView): Result {
  return { passed: state === 'done', subject: 'run', text: `${id} is ${state}` };
}

/** Passes if each of `due` was rebooted as often as it is listed, no other was, and every node is back in service. */
export async function clusterResult(cluster: SandboxCluster, due?: string[]): Promise<Result> {
  const machines = cluster.machines.list();
  const reboots = machines.reduce((sum, machine) => sum + machine.reboots.length, 0);
  const nodes = await cluster.api.list<Node>('/api/v1/nodes');
  const serving = nodes.filter((node) => isReady(node) && !isCordoned(node) && !isMarked(node)).length;
  const evictions = (await writesTo(cluster)).filter(({ subresource }) => subresource === 'eviction').length;
  const isAsDue = machines.every(
    ({ name, reboots }) => reboots.length === (due?.filter((each) => each === name).length ?? 1),
  );
  return {
    passed: isAsDue && serving === nodes.length,
    subject: cluster.name,
    text: `${count(reboots, 'reboot')}, ${count(evictions, 'pod')} evicted, ${serving} of ${count(nodes.length, 'node')} in service`,
  };
}

/** Slipway's writes that took effect. A review of its own rights is a write only in name. */
export async function writesTo(cluster: SandboxCluster): Promise<AuditEntry[]> {
  return (await cluster.audit()).filter(
    ({ user, code, dryRun, resource }) =>
      user === cluster.user && code < 300 && !dryRun && !resource.startsWith('selfsubject'),
  );
}

/** Ends the traffic. */
export async function trafficResult(demo: Demo): Promise<Result> {
  await Promise.all([...demo.traffic.values()].map((traffic) => traffic.stop()));
  const { sent, failed } = demo.requests();
  const causes = [...demo.traffic].flatMap(([name, { failures }]) =>
    failures[0] ? `; first on ${name}: ${failures[0].cause}` : [],
  );
  return {
    passed: sent > 0 && failed === 0,
    subject: 'traffic',
    text: `${count(sent, 'request')} sent, ${failed} failed${causes.join('')}`,
  };
}
