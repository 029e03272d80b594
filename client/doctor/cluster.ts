import { otherNamesOf, refuseOtherNames } from '../../activities/cluster/identity.js';
import { findLeftovers } from '../../activities/cluster/recover.js';
import { ClusterLink } from '../../activities/cluster-link.js';
import type { Configured } from '../../core/fleet/configured.js';
import type { Fleet } from '../../core/fleet/model.js';
import type { Node } from '../../core/objects/kinds.js';
import { clusterNamed } from '../../core/run/stages.js';
import { listSome } from '../../core/text.js';
import type { KubeApi } from '../../kubernetes/api/client.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import type { Kube } from '../../kubernetes/kube.js';
import { pathOf } from '../../kubernetes/paths.js';
import { attempt, type Finding, failure, ok, warning } from './finding.js';
import { checkBalancers, checkBalancerWait, checkNodes, checkProviders } from './providers.js';
import { checkRights } from './rights.js';
import { checkRivals } from './rivals.js';

const AGAIN = 'Mend the cause, then run slipway doctor again.';

/** Looks from this machine, with its credentials, and changes nothing. */
export async function checkCluster(fleet: Fleet, name: string): Promise<Finding[]> {
  let link: ClusterLink | undefined;
  try {
    link = new ClusterLink(() => fleet, clusterNamed(fleet, name), { once: true });
    return await examine(link);
  } catch (error) {
    return [failure('Kubeconfig', `Mend the kubeconfig, or the context of clusters.${name}.`, error)];
  } finally {
    link?.close();
  }
}

async function examine(link: ClusterLink): Promise<Finding[]> {
  const reach = await attempt('API server', 'Check the network and the context, as with kubectl version.', async () => {
    const { gitVersion } = await link.api.get<{ gitVersion: string }>('/version');
    return ok('API server', `It answers, and runs Kubernetes ${gitVersion}.`);
  });
  if (reach.some(({ cause }) => cause))
    return [...reach, ...(await checkProviders(link, undefined)), ...(await checkBalancers(link, []))];

  const nodes = link.api.list<Node>(pathOf('nodes'));
  const known = nodes.catch(() => undefined);
  const findings = await Promise.all([
    attempt('Rights', AGAIN, (signal) => checkRights(link.api.until(signal), link.fleet(), link.settings)),
    attempt('Identity', AGAIN, () => checkIdentity(link)),
    attempt('Ledger', AGAIN, () => checkLedger(link)),
    attempt('Nodes', AGAIN, async () => checkNodes(link, await nodes)),
    known.then((found) => checkProviders(link, found)),
    known.then((found) => checkBalancers(link, found ?? [])),
    attempt('Load balancers', AGAIN, async () => checkBalancerWait(link, (await known) ?? [])),
    attempt('Rivals', AGAIN, (signal) => checkRivals(link.api.until(signal))),
  ]);
  return [...reach, ...findings.flat()];
}

async function checkIdentity(link: ClusterLink): Promise<Finding> {
  refuseOtherNames(link.name, await otherNamesOf(link));
  return ok(
    'Identity',
    `Its kube-system has the UID ${await link.identity()}, and no other entry is seen to lead there.`,
  );
}

async function checkLedger(link: Kube & Configured): Promise<Finding> {
  const check = 'Ledger';
  const { ledgerNamespace } = link.settings;
  if (await lacksNamespace(link.api, ledgerNamespace)) {
    const fix = `Create it, or set clusters.${link.name}.ledgerNamespace.`;
    return { check, status: 'failed', message: `Its namespace ${ledgerNamespace} does not exist.`, fix };
  }
  const leftovers = await findLeftovers(link);
  if (leftovers.length === 0) return ok(check, 'No node has a mark or a place in the budget.');
  const nodes = listSome(leftovers.map(({ node, state, run }) => `${node} (${state}, run ${run})`));
  const fix =
    'slipway release NODE returns a held or quarantined node. slipway recover puts back the others, if slipway status shows no run at work on them.';
  return warning(check, `Marked by Slipway, or holding a place in the budget: ${nodes}.`, fix);
}

async function lacksNamespace(api: KubeApi, name: string): Promise<boolean> {
  try {
    return (await api.list(pathOf('namespaces'), { fieldSelector: `metadata.name=${name}` })).length === 0;
  } catch (error) {
    if (hasCode(error, 403)) return false;
    throw error;
  }
}
