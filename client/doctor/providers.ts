import type { ClusterLink } from '../../activities/cluster-link.js';
import { groupBy } from '../../core/collections.js';
import type { KubeObject, Node } from '../../core/objects/kinds.js';
import { nameOf } from '../../core/objects/pods.js';
import { count, listSome } from '../../core/text.js';
import { pathOf } from '../../kubernetes/paths.js';
import { defaultSettings, noProvider, providerRightsOf, providerSettingsFor } from '../../providers/registry.js';
import { attempt, type Finding, ok } from './finding.js';

type Service = KubeObject & { spec: { type?: string } };

/** With no `nodes`, as when the cluster is out of reach, settings and cloud credentials are still checked. */
export async function checkProviders(link: ClusterLink, nodes: Node[] | undefined): Promise<Finding[]> {
  const own = link.settings.provider;
  // A provider that needs rights in the cluster works through it.
  if (!nodes && providerRightsOf(link.settings).length > 0) return [];
  const byType = groupBy(nodes ?? [], (node) => providerSettingsFor(link.settings, node)?.type);
  const fix = `Mend clusters.${link.name}.provider, or the variables that it reads.`;
  const findings = (own ? [own] : [...byType.keys()].map(defaultSettings)).map((settings) =>
    attempt(`Provider ${settings.type}`, fix, async (signal) => {
      const provider = await link.loadProvider(settings);
      return (await provider?.diagnose?.(byType.get(settings.type) ?? [], link.call({ signal }))) ?? [];
    }),
  );
  return (await Promise.all(findings)).flat();
}

export async function checkNodes(link: ClusterLink, nodes: Node[]): Promise<Finding> {
  const check = 'Nodes';
  if (nodes.length === 0) return { check, status: 'warning', message: 'There are none.', fix: 'Check the context.' };
  if (link.settings.policy.action === 'hold') return ok(check, `${count(nodes.length, 'node')}; policy reboots none.`);
  const obstacles = await Promise.all(
    nodes.map(async (node) => {
      if (!providerSettingsFor(link.settings, node)) return [noProvider(nameOf(node))];
      return (await usableProvider(link, node))?.machines.obstacle?.(node) ?? [];
    }),
  ).then((all) => all.flat());
  const [first] = obstacles;
  if (!first) return ok(check, `${count(nodes.length, 'node')}, each with a provider.`);
  return {
    check,
    status: obstacles.length === nodes.length ? 'failed' : 'warning',
    message: `${obstacles.length} of ${count(nodes.length, 'node')} cannot be rebooted. ${first.message}`,
    fix: first.remedy,
  };
}

/** Where no API can tell when a node has drained, only the configured wait protects its connections. */
export async function checkBalancerWait(link: ClusterLink, nodes: Node[]): Promise<Finding[]> {
  if (link.settings.policy.loadBalancers.wait > 0) return [];
  const providers = await Promise.all(nodes.map((node) => usableProvider(link, node)));
  if (!providers.some((provider) => provider && !provider.balancers)) return [];
  const services = (await link.api.list<Service>(pathOf('services'))).filter(
    ({ spec }) => spec.type === 'LoadBalancer',
  );
  if (services.length === 0) return [];
  const message =
    `Load balancers serve ${listSome(services.map(nameOf))}, and no API can tell when a node has left them. ` +
    'With no wait, pods are evicted while requests still arrive.';
  const fix = `Set clusters.${link.name}.policy.loadBalancers.wait to the time that they need to drain, such as 60s.`;
  return [{ check: 'Load balancers', status: 'warning', message, fix }];
}

/** One that cannot be loaded has its own finding. */
function usableProvider(link: ClusterLink, node: Node) {
  return link.providerFor(node).catch(() => undefined);
}
