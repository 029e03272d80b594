import type { Restored, RestoreKind } from '../../activities/steps/restore.js';
import { drain } from '../../core/drain.js';
import type { NodeJob } from '../../core/run/node.js';
import { activity, STUBBORN } from '../activities.js';
import { unlessGone } from '../scopes.js';

/** A restore stops halfway if `add-node` has left a temporary node. That is drained like any other, and then removed. */
export async function retireTemporary(job: NodeJob, kind: RestoreKind, halfway: Restored): Promise<Restored> {
  const { temporary } = halfway;
  if (!temporary) return halfway;
  const options = { summary: `temporary node ${temporary.node}`, retry: STUBBORN };
  await drain((name) => activity(name, options)(temporary)).catch(unlessGone);
  return activity('retire', options)(job, kind);
}
