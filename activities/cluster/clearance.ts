import { createHash } from 'node:crypto';
import { type Closed, calendarOf, findClosed } from '../../core/admission.js';
import { MINUTE, type Millis } from '../../core/duration.js';
import type { Policy } from '../../core/fleet/model.js';
import type { Ledger } from '../../core/ledger.js';
import { nameOf } from '../../core/objects/pods.js';
import { Planner } from '../../core/plan/index.js';
import type { Override } from '../../core/run/request.js';
import { isPool } from '../../core/upgrade/pool.js';
import type { HealthBaseline } from '../../core/well/notes.js';
import type { ClusterLink } from '../cluster-link.js';
import { type Step, unlessTimedOut, waitFor } from '../step.js';
import { estimatePool } from '../upgrade/pools.js';
import { factsOf, trafficOf } from './facts.js';
import { watchHealth } from './health.js';
import { requireOwnCluster } from './identity.js';

export interface Candidate {
  node: string;
  policy: Policy;
  overrides: Override[];
}

export interface Shut extends Closed {
  /** Stands for the windows and freezes that were known. */
  freezes: string;
}

export interface Clearance {
  closed?: Shut;
  /** Why the health gates fail. */
  unhealthy?: string;
}

/** Whether the next node may start: by the calendar as the worker has it now, and then by the health gates. */
export async function clearance(
  link: ClusterLink,
  step: Step,
  candidate: Candidate,
  baseline: HealthBaseline,
): Promise<Clearance> {
  const closed = await admission(link, step, candidate, 0);
  return closed
    ? { closed }
    : { unhealthy: await watchHealth(link, step, { baseline, health: candidate.policy.health }) };
}

/** Why the node could not start `lead` from now, if it could not. */
export async function admission(
  link: ClusterLink,
  step: Step,
  candidate: Candidate,
  lead: Millis,
): Promise<Shut | undefined> {
  await requireOwnCluster(link);
  const ledger = await link.ledger.read();
  const calendar = calendarOf(link.settings, ledger.freezes, candidate.overrides);
  const freezes = fingerprint(link, ledger);
  const at = link.clock.now() + lead;
  if (calendar.windows.length === 0 && calendar.closures.every(({ end }) => end <= at)) return undefined;
  const need = isPool(candidate.node)
    ? await estimatePool(link, step, candidate)
    : (candidate.policy.nodeDuration ?? (await estimate(link, step, candidate)));
  const closed = findClosed(link.name, calendar, at, need);
  return closed && { ...closed, freezes };
}

/** Returns when the calendar is no longer the one that `admission` saw, or after `limit`. */
export async function awaitThaw(link: ClusterLink, step: Step, seen: string, limit: Millis): Promise<void> {
  const options = { deadline: Date.now() + limit, sources: [link.view.ledger], next: 'See slipway calendar.' };
  let readAt = Date.now();
  await waitFor(step, options, async () => {
    // A watch may lag or fall silent, so it only says when to read.
    if (fingerprint(link, await link.watchedLedger()) !== seen || Date.now() - readAt > MINUTE) {
      if (fingerprint(link, await link.ledger.read()) !== seen) return undefined;
      readAt = Date.now();
    }
    return 'the cluster to open';
  }).catch(unlessTimedOut);
}

async function estimate(link: ClusterLink, step: Step, { node: name, policy }: Candidate): Promise<Millis> {
  const { state } = await link.view.state();
  const node = state.nodes.find((candidate) => nameOf(candidate) === name);
  if (!node) return 0;
  const facts = await factsOf(link, node, { policy, named: true });
  return new Planner(state).plan(name, { ...facts, ...(await trafficOf(link, step, node)) }).estimate;
}

function fingerprint(link: ClusterLink, { freezes }: Ledger): string {
  const isListed = Object.hasOwn(link.fleet().clusters, link.name);
  return createHash('sha256')
    .update(JSON.stringify([isListed, calendarOf(link.settings, freezes)]))
    .digest('hex');
}
