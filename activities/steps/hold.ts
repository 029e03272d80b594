import { podsInTheWay } from '../../core/drain.js';
import { isCordoned } from '../../core/objects/nodes.js';
import type { NodeJob } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editOwned } from '../../kubernetes/marks.js';
import { listPodsOn } from '../../kubernetes/view.js';
import type { Machinery } from '../../providers/machinery.js';
import type { Step } from '../step.js';
import { keepDrained } from './deregister.js';
import { evict } from './evict.js';
import { awaitMoved } from './well.js';

/** The last step of a hold. The wait for the moved pods may be long, and somebody may have opened the node meanwhile. */
export async function confirmHeld(link: Kube & Machinery, step: Step, job: NodeJob): Promise<void> {
  await awaitMoved(link, step, job);
  const ours = await editOwned(link, job, ({ node, mark }) => {
    mark.cordoned ||= !isCordoned(node);
    node.spec.unschedulable = true;
  });
  await keepDrained(link, step, job, ours);
  const pods = await listPodsOn(link.api, job.node);
  if (podsInTheWay(ours.node, pods, ours.mark.drain?.staying, link.clock.now()).length === 0) return;
  await evict(link, step, job);
  await awaitMoved(link, step, job);
}
