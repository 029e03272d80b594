import pLimit from 'p-limit';
import type { ClusterLink } from '../../activities/cluster-link.js';
import { describeRule, type Rule, rightsOf } from '../../core/rights.js';
import { count } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasRight } from '../../kubernetes/rights.js';
import { providerRightsOf } from '../../providers/registry.js';
import { type Finding, ok } from './finding.js';

const AT_ONCE = 8;

/** Asks the API server's authorizer about every right of every feature that is turned on. */
export function checkRights(link: ClusterLink, signal: AbortSignal): Promise<Finding[]> {
  const api = link.api.until(signal);
  return Promise.all(
    [...rightsOf(link.fleet(), link.settings), ...providerRightsOf(link.settings)].map(async ({ feature, rules }) =>
      judge(feature, rules, await pLimit(AT_ONCE).map(rules, (rule) => deniedPart(api, rule))),
    ),
  );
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
  const otherwise = feature === 'base' ? '' : `, or do without ${feature}`;
  return {
    check,
    // Without the kubelet's word on its uptime, the time since the node became Ready counts.
    status: feature === 'uptime' ? 'warning' : 'failed',
    message: `RBAC does not allow: ${missing.map(describeRule).join('; ')}.`,
    fix: `Add that to a role of the user or service account that Slipway runs as${otherwise}.`,
  };
}
