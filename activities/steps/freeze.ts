import { calendarOf, findFreeze } from '../../core/admission.js';
import type { Configured } from '../../core/fleet/configured.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';

export async function standDownIfFrozen(link: Kube & Configured, job: NodeJob): Promise<void> {
  if (!job.terminatesAt) link.requireListed();
  const { freezes } = await link.watchedLedger();
  const freeze = findFreeze(link.name, calendarOf(link.settings, freezes, job.overrides), link.clock.now());
  if (freeze) throw new StandDownError(freeze);
}
