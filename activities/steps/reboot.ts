import { podsInTheWay } from '../../core/drain.js';
import { timestamp } from '../../core/duration.js';
import { messageOf, PermanentError, RefusedError } from '../../core/errors.js';
import type { RebootIntent } from '../../core/mark.js';
import type { Node, Pod } from '../../core/objects/kinds.js';
import { bootIdOf } from '../../core/objects/nodes.js';
import { nameOf } from '../../core/objects/pods.js';
import { describeReason } from '../../core/reason.js';
import type { NodeJob } from '../../core/run/node.js';
import { listSome } from '../../core/text.js';
import { editNode, editOwned, type Owned, readOwned } from '../../kubernetes/marks.js';
import { listPodsOn } from '../../kubernetes/view.js';
import type { Machines } from '../../providers/provider.js';
import { noProvider } from '../../providers/registry.js';
import type { ClusterLink } from '../cluster-link.js';
import { atMostOnce, insist, type Step } from '../step.js';
import { keepDrained } from './deregister.js';
import { requireCordoned } from './evict.js';
import { readyDaemons } from './verify.js';

/** Looks once more, records the intent on the node, and calls once. An attempt that finds the intent sends nothing. */
export async function reboot(link: ClusterLink, step: Step, job: NodeJob): Promise<void> {
  const found = await readOwned(link.api, job);
  // Set only on an operator's retry, where the intent is an earlier owner's.
  const earlier = found.mark.reboot;
  if (earlier?.by === job.owner.id) return;
  const machines = (await link.providerFor(found.node))?.machines;
  if (!machines) throw new PermanentError(describeReason(noProvider(job.node)));

  await keepDrained(link, step, job, found);
  const pods = await listPodsOn(link.api, job.node);
  requireEmpty(found, pods, job);

  const at = timestamp();
  let { node } = found;
  const record = async () => {
    const { mark } = await editOwned(link.api, job, (ours) => {
      node = requireCordoned(ours.node);
      if (ours.mark.reboot?.by !== job.owner.id) ours.mark.reboot = intentFor(node, pods, job, machines, at);
    });
    return mark.reboot?.at === at;
  };
  const amend = (change: (intent: RebootIntent) => RebootIntent | undefined) =>
    insist(step, () =>
      editOwned(link.api, job, ({ mark }) => {
        if (mark.reboot?.at === at) mark.reboot = change(mark.reboot);
      }),
    );

  await atMostOnce(step, record, async (steadfast) => {
    let operation: string | undefined;
    try {
      operation = await machines.reboot(node, link.call(steadfast));
    } catch (error) {
      const refused = error instanceof RefusedError;
      await amend((intent) => (refused ? earlier : { ...intent, doubt: messageOf(error) }));
      if (refused) throw error;
    }
    if (operation !== undefined) await amend((intent) => ({ ...intent, operation }));
  });
}

/**
 * After an interruption in the reboot step: settles whether the request may have gone out. If it has not, it now never
 * will, since the same write that finds no intent closes the mark to late attempts.
 */
export async function wasRebootSent(link: ClusterLink, _step: Step, job: NodeJob): Promise<boolean> {
  const { mark } = await editNode(link.api, job, ({ mark }) => {
    if (mark?.owner.id === job.owner.id && !mark.reboot) mark.phase = 'restoring';
  });
  return mark?.owner.id === job.owner.id && mark.reboot !== undefined;
}

function requireEmpty({ node, mark }: Owned, pods: Pod[], job: NodeJob): void {
  const left = podsInTheWay(node, pods, mark.drain?.staying, Date.now());
  if (left.length === 0) return;
  throw new PermanentError(
    `${job.node} is not empty: ${listSome(left.map(nameOf))} arrived after the drain. ` +
      'Such pods tolerate the cordon or name the node; change that, then retry.',
  );
}

function intentFor(node: Node, pods: Pod[], job: NodeJob, machines: Machines, at: string): RebootIntent {
  const bootId = bootIdOf(node);
  if (!bootId)
    throw new PermanentError(`${job.node} reports no boot ID, so a reboot could not be proven. Upgrade its kubelet.`);
  const deadline = timestamp(Date.parse(at) + job.policy.reboot.timeout + (machines.rebootAllowance ?? 0));
  return { by: job.owner.id, bootId, at, deadline, daemons: readyDaemons(pods) };
}
