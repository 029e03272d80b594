import { defaultFleet } from '../../core/fleet/parse.js';
import { rightsByFeature } from '../../core/rights.js';
import { providerRightsOf } from '../../providers/registry.js';

/** The rules of every feature, with the ledger, the reboot pods and the other pods on nodes in these namespaces. */
export function allRights(ledger: string, rebootPods: string, nodePods = rebootPods) {
  const { clusters } = defaultFleet({ name: 'any', provider: { type: 'pod', namespace: rebootPods } });
  const ofProviders = providerRightsOf(clusters.any).map(({ feature, rules }) => [feature, rules]);
  return { ...rightsByFeature(ledger, nodePods), ...Object.fromEntries(ofProviders) };
}
