import * as z from 'zod';
import { LONGEST_REASON } from '../../run/limits.js';
import { selection } from '../../selection.js';
import type { Kind, Kinds, ProviderSettings } from '../kinds.js';
import { quote } from '../problems.js';
import { gate, hook, notification } from './checks.js';
import { memoryGuard } from './memory-guard.js';
import { nodePods } from './node-pods.js';
import { policy } from './policy.js';
import { cron, freeze, timezone, window } from './time.js';
import {
  byName,
  duration,
  flag,
  list,
  name,
  namespace,
  period,
  refuse,
  type Schema,
  scalar,
  section,
  share,
  someOf,
  text,
} from './values.js';

/** A fleet as its file gives it: each value is valid, but names are unchecked and policies not yet merged. */
export type FleetFile = z.output<ReturnType<typeof fleetFile>>;

const version = scalar(
  (given) => (Number(given) === 1 ? 1 : refuse(`this Slipway reads version 1, not ${quote(given)}.`)),
  {
    type: 'integer',
    const: 1,
  },
);

const inventory = section({ interval: period.prefault('5m').describe('How often the inventory is taken.') });

function oneOf(kinds: readonly Kind[]): Schema<ProviderSettings> {
  return z.discriminatedUnion('type', kinds.map(({ settings }) => settings) as never) as Schema<ProviderSettings>;
}

const cluster = ({ providers, balancers }: Kinds) =>
  section({
    context: text.optional().describe('The kubeconfig context. By default, what kubectl or a pod would use.'),
    kubeconfig: text.optional().describe('A kubeconfig file, relative to the fleet file.'),
    provider: oneOf(providers)
      .optional()
      .describe("What reboots the machines. By default, each node's provider ID chooses."),
    balancers: list(oneOf(balancers))
      .prefault([])
      .describe('Load balancers to drain, beside those that the cloud shows.'),
    cloudBalancers: flag
      .optional()
      .describe("false leaves the cloud's balancers unasked where its API does not reboot the nodes."),
    nodePods: nodePods.optional().describe('The pods that probe nodes, and run hooks on them.'),
    ledgerNamespace: namespace.default('kube-system').describe("The namespace of Slipway's ConfigMap."),
    policy: policy.optional().describe("Overrides the stage's policy and the fleet's."),
    windows: list(window)
      .prefault([])
      .describe("When nodes may be maintained. With none, in the stage's windows, or at any time."),
    freezes: list(freeze).prefault([]).describe('Days on which no node is maintained.'),
    inventory: inventory.optional().describe('Records what runs on the cluster, and what changes.'),
    memoryGuard: memoryGuard.optional().describe('Relieves nodes that run short of memory.'),
  });

const approvalRules = z.strictObject({
  secondPerson: flag.default(false).describe('Whoever started the run cannot approve it.'),
  maintain: flag.default(false).describe('slipway maintain waits for the approval too.'),
});

const stage = section({
  name: name.describe("The stage's name."),
  clusters: someOf(name).describe('The clusters that this stage maintains side by side.'),
  canary: share('a number of nodes', 0)
    .default(0)
    .describe(
      'How many nodes of each cluster go first, one at a time: a count, or a percentage of those that are due.',
    ),
  soak: duration.prefault('0s').describe('How long the stage must stay healthy after its last node.'),
  approval: z
    .union([flag, approvalRules])
    .default(false)
    .describe('Whether the stage waits for an approval before it starts.'),
  policy: policy.optional().describe("Overrides the fleet's policy."),
  windows: list(window).prefault([]).describe('For those of its clusters that have no windows of their own.'),
  freezes: list(freeze).prefault([]).describe('Days on which none of its clusters is maintained.'),
});

const reason = text.refine(({ length }) => length <= LONGEST_REASON, `it is longer than ${LONGEST_REASON} characters.`);

const schedule = section({
  name: name.describe("The schedule's name."),
  cron: cron.describe('When a rollout starts: minute, hour, day of the month, month and day of the week.'),
  timezone,
  clusters: someOf(name).optional().describe('The clusters to roll. By default, the whole fleet.'),
  reason: reason.optional().describe('Why, for the record of each run.'),
  select: selection.prefault({}).describe('Conditions that a node must all meet. By default, every node.'),
});

export const fleetFile = (kinds: Kinds) =>
  section({
    version: version.describe('The version of this format.'),
    name: name.describe("The fleet's name, which appears in workflow IDs and task queues."),
    clusters: byName(cluster(kinds)).describe('The clusters, by name.'),
    policy: policy.optional().describe('How nodes are maintained, unless a stage or a cluster says otherwise.'),
    stages: list(stage).prefault([]).describe('The order of a rollout. With none, one stage holds every cluster.'),
    freezes: list(freeze).prefault([]).describe('Days on which no cluster is maintained.'),
    hooks: byName(hook).prefault({}).describe('Programs and URLs that a policy can run around a reboot, by name.'),
    gates: byName(gate).prefault({}).describe('Health checks that a policy can ask for, by name.'),
    schedules: list(schedule).prefault([]).describe('Recurring rollouts.'),
    notifications: list(notification).prefault([]).describe('Where events are sent.'),
  });
