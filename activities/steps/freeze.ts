import { calendarOf, findFreeze } from '../../core/admission.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import type { ClusterLink } from '../cluster-link.js';

export async function standDownIfFrozen(link: ClusterLink, job: NodeJob): Promise<void> {
  if (!job.terminatesAt) link.requireListed();
  const { freezes } = await link.watchedLedger();
  const freeze = findFreeze(link.name, calendarOf(link.settings, freezes, job.overrides), link.clock.now());
  if (freeze) throw new StandDownError(freeze);
}
