// From flags to a run's request.
import type { ClusterPlan } from '../../activities/cluster/plan.js';
import { parseDuration } from '../../core/duration.js';
import { UsageError } from '../../core/errors.js';
import type { Selection } from '../../core/fleet/model.js';
import { parseSelector } from '../../core/objects/selectors.js';
import type { Override, RunRequest } from '../../core/run/request.js';
import { requireReason } from '../../core/run/stages.js';
import { orderFor } from '../order.js';
import type { Scope } from './fleet.js';
import type { RunOptions, SelectionOptions } from './options.js';

export function requestFor(kind: RunRequest['kind'], scope: Scope, options: RunOptions): RunRequest {
  const ignored = { window: options.ignoreWindow, freeze: options.ignoreFreeze, notice: options.ignoreNotice };
  const { by, reason } = orderFor(options);
  const request: RunRequest = {
    kind,
    fleet: scope.fleet.name,
    clusters: scope.isNarrowed || kind === 'maintain' ? scope.clusters : undefined,
    selection: selectionFor(options),
    hold: options.hold,
    overrides: (Object.keys(ignored) as Override[]).filter((rule) => ignored[rule]),
    reason,
    requestedBy: by,
  };
  requireReason(request);
  return request;
}

/** A name or a selector that fits nothing is more likely a mistake than a wish. */
export function requireMatches(plans: ClusterPlan[], { nodes = [], selector }: Selection): void {
  const where = plans.map(({ name }) => name).join(' or ');
  const unknown = nodes.flatMap((node) => {
    const misses = plans.flatMap(({ missing }) => missing.filter(({ name }) => name === node));
    const hint = misses.find(({ suggestion }) => suggestion)?.suggestion ?? ' kubectl get nodes lists them.';
    return misses.length === plans.length ? `There is no node "${node}" in ${where}.${hint}` : [];
  });
  if (unknown.length > 0) throw new UsageError(unknown.join('\n'));
  if (plans.some(({ selectorMatches }) => selectorMatches)) return;
  throw new UsageError(`No node in ${where} matches "${selector}". Compare with kubectl get nodes --show-labels.`);
}

function selectionFor({ node, selector, uptimeOver, kernelOlderThan, needsReboot }: SelectionOptions): Selection {
  // An unset shell variable must not widen a run to every node.
  for (const [flag, value] of Object.entries({ selector, 'needs-reboot': needsReboot })) {
    if (value?.trim() === '')
      throw new UsageError(`--${flag} is empty. Give it a value, or leave it out to choose every node.`);
  }
  if (selector !== undefined) parseSelector(selector);
  const uptime = uptimeOver === undefined ? undefined : parseDuration(uptimeOver);
  if (uptimeOver !== undefined && uptime === undefined) {
    throw new UsageError(`--uptime-over: "${uptimeOver}" is not a duration. Write it like 30d or 12h.`);
  }
  if (kernelOlderThan !== undefined && !/^\d/.test(kernelOlderThan)) {
    throw new UsageError(`--kernel-older-than: "${kernelOlderThan}" is not a version. Write it like 6.1.112.`);
  }
  const nodes = node && [...new Set(node.map((name) => name.replace(/^nodes?\//, '')))].sort();
  return { nodes, selector, uptimeOver: uptime, kernelOlderThan, needsReboot };
}
