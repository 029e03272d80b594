import type { Configured } from '../../core/fleet/configured.js';
import { ownPlace } from '../../core/ledger.js';
import { newMark } from '../../core/mark.js';
import type { Node } from '../../core/objects/kinds.js';
import { DO_NOT_DISRUPT_ANNOTATION, isCordoned, SCALE_DOWN_ANNOTATION } from '../../core/objects/nodes.js';
import { FORMER_MAINTENANCE_TAINT, hasTaint, MAINTENANCE_TAINT } from '../../core/objects/taints.js';
import type { NodeJob } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editNode, editOwned, type Owned, owned, readOwned, setFlag } from '../../kubernetes/marks.js';
import type { Machinery } from '../../providers/machinery.js';
import type { Step } from '../step.js';
import { standDownIfFrozen } from './calendar.js';
import { keepDrained } from './deregister.js';
import { awaitPlace, confirmSpare, requirePlace } from './place.js';
import { observe } from './well.js';

/** Marks the node as ours, keeps new pods off it, and keeps autoscalers and the platform from taking it away. */
export async function taint(link: Kube & Machinery, step: Step, job: NodeJob): Promise<void> {
  // If the ledger was deleted before there was a mark, nothing shows that the node had a place.
  if (job.terminatesAt === undefined && !ownPlace(await link.ledger.read(), job)) await awaitPlace(link, step, job);
  const noted = await observe(link, job);
  const { node } = await editNode(link, job, async (draft) => {
    // Read after the node: a late attempt either finds its place gone, or holds a node version that the restore spoiled.
    requirePlace(await link.ledger.read(), job);
    const found = { since: link.clock.timestamp(), ...noted, foundCordoned: isCordoned(draft.node) };
    draft.mark ??= { ...newMark(job.owner, found.since), ...found };
    const ours = owned(draft.node, job, draft.mark);
    if (ours.mark.ahead) Object.assign(ours.mark, found, { ahead: undefined });
    addTaint(ours);
    shield(ours);
  });
  if (job.terminatesAt === undefined) await protect(link, step, node);
}

/** Swaps our taint for the cordon in one patch, since DaemonSets tolerate only the cordon. */
export async function cordon(link: Kube & Configured & Machinery, step: Step, job: NodeJob): Promise<void> {
  // Its balancers may have taken it back during the wait for its turn.
  if (job.wentAhead) await keepDrained(link, step, job, await readOwned(link, job));
  await confirmSpare(link, step, job);
  await editOwned(link, job, async (ours) => {
    if (!ours.mark.cordoned) await standDownIfFrozen(link, job);
    ours.mark.cordoned ||= !ours.node.spec.unschedulable;
    ours.node.spec.unschedulable = true;
    removeTaint(ours);
  });
}

/** Keeps the platform from taking the machine away, as `shield` does autoscalers. */
export async function protect(link: Machinery, step: Step, node: Node): Promise<void> {
  await (await link.providerFor(node))?.machines.protect?.(node, link.call(step));
}

export function shield(ours: Owned): void {
  setFlag(ours, 'annotations', SCALE_DOWN_ANNOTATION);
  if (ours.node.metadata.labels?.['karpenter.sh/nodepool']) setFlag(ours, 'annotations', DO_NOT_DISRUPT_ANNOTATION);
}

export function addTaint({ node, mark }: Owned): void {
  if (hasTaint(node, MAINTENANCE_TAINT)) return;
  node.spec.taints = [...(node.spec.taints ?? []), { key: MAINTENANCE_TAINT, effect: 'NoSchedule' }];
  mark.statusTainted = true;
}

export function removeTaint({ node, mark }: Owned): void {
  const ours = [mark.statusTainted && MAINTENANCE_TAINT, mark.tainted && FORMER_MAINTENANCE_TAINT].filter(Boolean);
  if (ours.length > 0) node.spec.taints = node.spec.taints?.filter(({ key }) => !ours.includes(key));
  Object.assign(mark, { statusTainted: undefined, tainted: undefined });
}
