// What the rule of the budget looks at, for one node.
import { ACTIONS } from '../../core/actions.js';
import { type BudgetView, heldPlace, withoutTheirEtcd } from '../../core/budget.js';
import { SECOND } from '../../core/duration.js';
import type { Place } from '../../core/ledger.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { isControlPlane } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import { type Margin, marginsOf } from '../../core/plan/stopped.js';
import type { NodeJob } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';
import { catchUp } from '../../kubernetes/view.js';
import { isMachine } from '../../providers/registry.js';
import type { Step } from '../step.js';

export type Look = (how: 'watched' | 'fresh') => Promise<BudgetView>;
type Asker = Pick<NodeJob, 'node' | 'policy' | 'shutAtStart'>;

const OWNER_CHECK_INTERVAL = 5 * SECOND;

/** For one wait, in which it learns whose workflows have ended. */
export function budgetLooker(link: Kube, step: Step, job: Asker): Look {
  const { view } = link;
  const ended = new Set<string>();
  const isAttended = ({ owner, dueBy }: Pick<Place, 'owner' | 'dueBy'>) =>
    !ended.has(owner.id) && link.clock.now() < Date.parse(dueBy);
  let ownersCheckedAt = Date.now();

  return async (how) => {
    if (how === 'fresh') {
      // Pods have a say only in the quorum, and under a PDB that the reboot draws on.
      const isMember = (await view.nodes.items()).some((node) => nameOf(node) === job.node && isControlPlane(node));
      const drawsOnPdb = (await marginsFor(link, job, await view.pods.items())).length > 0;
      await catchUp([view.nodes, view.ledger, ...(isMember || drawsOnPdb ? [view.pods] : [])]);
    }
    const [nodes, pods, ledger] = await Promise.all([view.nodes.items(), view.pods.items(), link.watchedLedger()]);
    if (Date.now() - ownersCheckedAt > OWNER_CHECK_INTERVAL) {
      const places = [...Object.values(ledger.places), ...nodes.flatMap((node) => heldPlace(ledger, node) ?? [])];
      for (const { owner } of new Set([...places, ...(ledger.upgrade ? [ledger.upgrade] : [])]))
        if (await step.findEnded(owner)) ended.add(owner.id);
      ownersCheckedAt = Date.now();
    }
    const margins = await marginsFor(link, job, pods);
    return { nodes, isMachine, margins, ledger, policy: job.policy, isAttended, ailing: withoutTheirEtcd(pods) };
  };
}

export function nodeIn({ nodes }: BudgetView, job: Pick<NodeJob, 'node'>): Node | undefined {
  return nodes.find((node) => nameOf(node) === job.node);
}

async function marginsFor({ view }: Kube, job: Asker, pods: Pod[]): Promise<Margin[]> {
  if (!ACTIONS[job.policy.action].stops) return [];
  const [pdbs, daemonSets] = await Promise.all([view.pdbs.items(), view.daemonSets.items()]);
  return marginsOf(job.node, { pods, pdbs, daemonSets }, job.shutAtStart);
}
