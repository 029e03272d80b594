import type { Node, Pod } from '../../core/objects/kinds.js';
import { nameOf } from '../../core/objects/pods.js';
import type { Sight } from '../../core/well/census.js';
import type { ClusterLink } from '../cluster-link.js';

/** What the rule of wellness looks at, from the watches. `fresh` is one node and its pods, which replace theirs. */
export async function sightOf(link: ClusterLink, fresh?: { node: Node; pods: Pod[] }): Promise<Sight> {
  const { view } = link;
  const [{ state }, daemonSets, ledger] = await Promise.all([
    view.state(),
    view.daemonSets.items(),
    link.watchedLedger(),
  ]);
  const sight = { ...state, daemonSets, ledger, now: Date.now() };
  if (!fresh) return sight;
  const name = nameOf(fresh.node);
  return {
    ...sight,
    nodes: [fresh.node, ...state.nodes.filter((node) => nameOf(node) !== name)],
    pods: [...fresh.pods, ...state.pods.filter(({ spec }) => spec.nodeName !== name)],
  };
}
