// The watcher's activities.

import { Context } from '@temporalio/activity';
import { calendarOf } from '../../core/admission.js';
import { openings } from '../../core/calendar/index.js';
import { type Timestamp, timestamp } from '../../core/duration.js';
import { messageOf } from '../../core/errors.js';
import type { Configured } from '../../core/fleet/configured.js';
import type { Upcoming } from '../../core/inventory/announcements.js';
import { changedNodes, compare, firstSnapshot, MOST_NODES_COMPARED } from '../../core/inventory/diff.js';
import type { Snapshot } from '../../core/inventory/model.js';
import type { Findings, Glance, Known } from '../../core/inventory/watch.js';
import type { Node } from '../../core/objects/kinds.js';
import { slimNode } from '../../core/objects/slim.js';
import { queryFor } from '../../core/run/query.js';
import type { Kube } from '../../kubernetes/kube.js';
import { pathOf } from '../../kubernetes/paths.js';
import type { ClusterLink } from '../cluster-link.js';
import { ignoreMissingWorkflow } from '../executions.js';
import type { Step } from '../step.js';
import { gatherEvidence } from './evidence.js';
import { digestOf, pack, unpack } from './pack.js';
import { readInventory } from './read.js';
import { readSeen, writeSeen } from './seen.js';

/** Nothing if the worker's file does not ask for an inventory. */
export async function glance(link: ClusterLink, step: Step): Promise<Glance | undefined> {
  const { inventory } = link.settings;
  if (!inventory) return undefined;
  const at = timestamp();
  const { reading, problems } = await readInventory(link, step, await link.view.nodes.items());
  return { interval: inventory.interval, at, digest: digestOf(reading), problem: problems.join(' ') || undefined };
}

/** Compares the cluster with what is known. It reports nothing itself, so a repeat cannot report anything twice. */
export async function findChanges(link: ClusterLink, step: Step, known?: Known): Promise<Findings> {
  const at = timestamp();
  const since = known?.at ?? at;
  // Another worker's watch may lag behind the snapshot, and an old boot ID would pass for a reboot.
  const { items: nodes } = await link.api.until(step.signal).listing<Node>(pathOf('nodes'), undefined, slimNode);
  const { reading } = await readInventory(link, step, nodes);
  const before = known ? unpack(known.snapshot) : firstSnapshot(reading, await readSeen(link).catch(() => undefined));

  const changed = new Set(changedNodes(before, reading).slice(0, MOST_NODES_COMPARED));
  const suspects = nodes.filter(({ metadata }) => changed.has(metadata.name));
  const evidence = await gatherEvidence(Context.current().client, link, suspects, since);
  const { snapshot, differences, announced, isComplete } = compare(before, reading, since, evidence);

  const outsideWindow = differences.length > 0 && (await wasClosed(link, since, at));
  const problem = await writeSeen(link, snapshot.seen).catch(
    (error) => `The versions seen could not be recorded in the cluster: ${messageOf(error)}`,
  );
  return {
    known: { snapshot: pack(snapshot), ...(isComplete ? { at, digest: digestOf(reading) } : { at: since }) },
    changes: differences.map((it) => ({ at, cluster: link.name, ...it, notBefore: since, outsideWindow })),
    upcoming: upcomingOn(link, snapshot, Object.keys(snapshot.nodes)).slice(0, MOST_NODES_COMPARED),
    announced: upcomingOn(link, snapshot, announced),
    problem: problem ?? undefined,
  };
}

/** Tells every rollout under way. Each knows whether the cluster is in a stage that it relies on. */
export async function restartSoaks(link: Configured, _step: Step, what: string): Promise<void> {
  const { workflow } = Context.current().client;
  const query = queryFor('rolloutWorkflow', { fleet: link.fleet().name, running: true });
  for await (const { workflowId } of workflow.list({ query })) {
    await workflow
      .getHandle(workflowId)
      .signal('outsideChange', { cluster: link.name, what })
      .catch(ignoreMissingWorkflow);
  }
}

async function wasClosed(link: Kube & Configured, from: Timestamp, to: Timestamp): Promise<boolean> {
  const calendar = calendarOf(link.settings, (await link.ledger.read()).freezes);
  const end = Date.parse(to);
  return openings(calendar, Math.min(Date.parse(from), end - 1), end).length === 0;
}

function upcomingOn(link: Configured, { nodes }: Snapshot, names: string[]): Upcoming[] {
  return names.flatMap((node) => {
    const announcement = nodes[node]?.announcement;
    if (!announcement) return [];
    const { ours, ...rest } = announcement;
    return ours ? [] : { cluster: link.name, node, ...rest };
  });
}
