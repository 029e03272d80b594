import pLimit from 'p-limit';
import type { Cluster, Fleet } from '../../core/fleet/model.js';
import { describeRule, type Rule, rightsOf } from '../../core/rights.js';
import { count } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasRight } from '../../kubernetes/rights.js';
import { nodePodsOf, providerRightsOf } from '../../providers/registry.js';
import { type Finding, ok, warning } from './finding.js';
import { checkNodePods } from './node-pods.js';

const AT_ONCE = 8;

/** Asks the API server's authorizer about every right of every feature that is turned on. */
export async function checkRights(api: KubeApi, fleet: Fleet, cluster: Cluster): Promise<Finding[]> {
  const ofFeatures = await Promise.all(
    [...rightsOf(fleet, cluster, nodePodsOf(cluster)), ...providerRightsOf(cluster)].map(async ({ feature, rules }) =>
      judge(feature, rules, await pLimit(AT_ONCE).map(rules, (rule) => deniedPart(api, rule))),
    ),
  );
  return [...ofFeatures, ...(await checkNodePods(api, fleet, cluster))];
}

async function deniedPart(api: KubeApi, rule: Rule): Promise<Rule> {
  const { group, namespace, name, verbs } = rule;
  const [resource = '', subresource] = rule.resource.split('/');
  const allowed = await Promise.all(
    verbs.map((verb) => hasRight(api, { verb, group, resource, subresource, namespace, name })),
  );
  return { ...rule, verbs: verbs.filter((_, index) => !allowed[index]) };
}

function judge(feature: string, rules: Rule[], denied: Rule[]): Finding {
  const check = feature === 'base' ? 'Rights' : `Rights for ${feature}`;
  const missing = denied.filter(({ verbs }) => verbs.length > 0);
  if (missing.length === 0) return ok(check, `${count(rules.flatMap(({ verbs }) => verbs).length, 'right')} granted.`);
  const lost = new Set(missing.map(({ optional }) => optional));
  if (!lost.has(undefined)) {
    const message = `Not checked: ${[...lost].join('; ')}. RBAC does not allow: ${missing.map(describeRule).join('; ')}.`;
    return warning(check, message, 'Slipway works without that, but is safer with it. Add it to its role.');
  }
  const otherwise = feature === 'base' ? '' : `, or do without ${feature}`;
  const message = `RBAC does not allow: ${missing.map(describeRule).join('; ')}.`;
  const fix = `Add that to a role of the user or service account that Slipway runs as${otherwise}.`;
  return { check, status: 'failed', message, fix };
}
