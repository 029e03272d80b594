// The shapes of what starts a workflow, and of what a reader needs in a memo. Whoever can reach Temporal may write either.

import type { Policy } from '../fleet/model.js';
import type { TerminationNotice } from '../termination.js';
import { KUBERNETES_VERSION, type Wish } from '../upgrade/pool.js';
import type { SlipwayEvent } from './events.js';
import { LONGEST_REASON } from './limits.js';
import type { Mandate, NodeInput, NodeRecord } from './node.js';
import type { ClusterProgress } from './progress.js';
import { type Actor, type Approval, type Order, OVERRIDES, type RunRequest, type Ticket } from './request.js';
import {
  amount,
  anyList,
  anyMap,
  anyText,
  exactly,
  type Fields,
  flag,
  having,
  listOf,
  mapOf,
  moment,
  oneOf,
  optional,
  type Shape,
  satisfying,
  textOf,
} from './shape.js';
import type { StandingInput } from './standing.js';
import type { ClusterInput, OutsideChange, Retry, RunState, StageState } from './state.js';

export const name: Shape = textOf(1, 512);
const names = listOf(name);
const overrides = listOf(oneOf(...OVERRIDES));
const actor = exactly<Actor>({ name, authenticated: optional(flag) });
const approvals = listOf(having<Approval>({ stage: name, by: having<Actor>({ name: anyText }) }));
const reason = optional(textOf(0, LONGEST_REASON));

const kubernetes = optional(
  satisfying('a version such as 1.34 or 1.34.2', (it) => typeof it === 'string' && KUBERNETES_VERSION.test(it)),
);

export const ORDER: Fields<Order> = {
  by: actor,
  reason,
  ticket: optional(exactly<Ticket>({ id: name, action: name, notAfter: moment })),
};

/** The worker checks the criteria of `selection`, since it has their schemas. */
const REQUEST: Fields<RunRequest> = {
  kind: oneOf('rollout', 'maintain'),
  fleet: name,
  clusters: optional(listOf(name, 1)),
  identities: optional(mapOf(name)),
  selection: having({ nodes: optional(names) }),
  hold: optional(flag),
  upgrade: optional(exactly({ kubernetes })),
  replace: optional(flag),
  overrides,
  reason,
  requestedBy: actor,
  schedule: optional(name),
};
export const runRequest: Shape = exactly<RunRequest>(REQUEST);

/** A run of 0.1.0 may have a longer reason, and has to finish. */
const acceptedRequest = exactly<RunRequest>({ ...REQUEST, reason: optional(anyText) });

export const planRequest: Shape = exactly<RunRequest>({
  ...REQUEST,
  fleet: optional(name),
  reason: optional(anyText),
  requestedBy: optional(actor),
});

const mandate = exactly<Mandate>({
  run: name,
  requestedBy: actor,
  requestedAt: optional(moment),
  reason: optional(anyText),
  overrides,
  approvals,
});

const policy = having<Policy>({
  action: name,
  budgetTimeout: amount,
  notice: amount,
  drain: having({ timeout: amount, remedies: names }),
  loadBalancers: having({ wait: amount, timeout: amount }),
  reboot: having({ timeout: amount }),
  restore: having({ timeout: amount }),
  hooks: having({ beforeReboot: names, afterReboot: names }),
  health: having({ gates: names }),
});

const aboutNodes = listOf(having({ node: name }));

export const clusterProgress: Shape = having<ClusterProgress>({
  ...{ policy, budget: amount, total: amount, control: anyMap, counts: anyMap, baseline: anyMap },
  ...{ waves: listOf(having({ nodes: names })), later: names, skipped: names, leftOut: names, tested: anyList },
  ...{ inFlight: aboutNodes, unfinished: aboutNodes, retrying: aboutNodes, untested: aboutNodes },
  ...{ recent: aboutNodes, problems: aboutNodes },
});

export const clusterInput: Shape = exactly<ClusterInput>({
  cluster: name,
  request: acceptedRequest,
  mandate,
  canary: amount,
  tested: listOf(anyMap),
});

export const terminationNotice: Shape = exactly<TerminationNotice>({
  id: anyText,
  kind: oneOf('lifecycle', 'spot', 'rebalance', 'scheduled'),
  instanceId: name,
  deadline: optional(moment),
  hook: optional(having({ group: name, name, instanceId: name, heartbeatEvery: amount })),
  description: anyText,
});

export const nodeInput: Shape = exactly<NodeInput>({
  fleet: name,
  cluster: name,
  identity: optional(name),
  node: name,
  mode: oneOf('reboot', 'hold', 'replace', 'terminate', 'release'),
  mandate,
  policy: optional(policy),
  named: optional(flag),
  ahead: optional(exactly({ need: amount })),
  mayGoAhead: optional(flag),
  reportTo: optional(name),
  shutAtStart: optional(anyMap),
  due: optional(having({ reasons: anyMap, despiteDoubt: optional(flag) })),
  retry: optional(anyMap),
  notices: optional(listOf(terminationNotice)),
});

export const wish: Shape = exactly<Wish>({ kubernetes, tested: listOf(having({ family: name, image: name })) });

export const standingInput: Shape = exactly<StandingInput>({ fleet: name, cluster: name });
export const event: Shape = having<SlipwayEvent>({
  id: anyText,
  type: name,
  at: moment,
  message: anyText,
  fleet: name,
});
export const outsideChange: Shape = exactly<OutsideChange>({ cluster: name, what: anyText });

export const readableRequest: Shape = having<RunRequest>({
  kind: anyText,
  fleet: anyText,
  clusters: optional(names),
  selection: REQUEST.selection,
  overrides: names,
  reason: optional(anyText),
  requestedBy: having<Actor>({ name: anyText }),
});

export const runState: Shape = having<RunState>({
  ...{ id: anyText, request: readableRequest, state: name, startedAt: moment, message: optional(anyText) },
  stages: listOf(
    having<StageState>({ name, clusters: names, started: names, outcomes: mapOf(having({ counts: anyMap })) }),
  ),
  ...{ approvals, orders: listOf(having({ by: anyMap })), skips: aboutNodes },
});

export const retry: Shape = exactly<Retry>({
  ...ORDER,
  previous: runState,
  node: optional(name),
  progress: mapOf(clusterProgress),
  changes: listOf(outsideChange),
});

export const nodeRecord: Shape = having<NodeRecord>({
  ...{ id: name, cluster: name, node: name, run: name, startedAt: moment, overrides: names, approvals },
  requestedBy: having<Actor>({ name: anyText }),
  ...{ steps: listOf(having({ name })), reasons: anyList, warnings: anyList, remedies: anyList },
  ...{ balancers: anyList, podsEvicted: anyList, podsDeleted: anyList },
});
