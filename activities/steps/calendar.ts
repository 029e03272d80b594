// Asks the calendar about one node.
import { calendarOf, findClosed, findFreeze } from '../../core/admission.js';
import type { Millis } from '../../core/duration.js';
import type { Configured } from '../../core/fleet/configured.js';
import type { Ledger } from '../../core/ledger.js';
import type { Reason } from '../../core/reason.js';
import { type NodeJob, StandDownError } from '../../core/run/node.js';
import type { Kube } from '../../kubernetes/kube.js';

export async function standDownIfFrozen(link: Kube & Configured, job: NodeJob): Promise<void> {
  if (!job.terminatesAt) link.requireListed();
  const { freezes } = await link.watchedLedger();
  const freeze = findFreeze(link.name, calendarOf(link.settings, freezes, job.overrides), link.clock.now());
  if (freeze) throw new StandDownError(freeze);
}

/** Why a node that needs this long may not start now, if so. */
export function closedFor(
  link: Kube & Configured,
  { overrides }: Pick<NodeJob, 'overrides'>,
  { freezes }: Ledger,
  need: Millis,
): Reason | undefined {
  link.requireListed();
  return findClosed(link.name, calendarOf(link.settings, freezes, overrides), link.clock.now(), need)?.reason;
}
