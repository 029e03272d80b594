import * as z from 'zod';
import { mapValues } from '../../collections.js';
import { labelSelector } from '../../selection.js';
import { sentinel } from './node-pods.js';
import { duration, flag, integer, list, matching, name, period, type Schema, section, share } from './values.js';

const maxUnavailable = share('a budget', 1);

const drain = z.object({
  timeout: period.prefault('15m').describe("How long a node's pods may take to leave."),
  remedies: list(z.enum(['add-replica', 'add-node', 'accept-downtime']))
    .prefault([])
    .describe('The allowed ways past a blocked drain, in order of preference.'),
  allowUnmanagedPods: flag.default(false).describe('Whether pods that no controller would recreate may be lost.'),
  waitForPdbs: list(matching(/^(\*|[a-z0-9*-]+\/[a-z0-9.*-]+)$/, 'namespace/name, such as db/*-primary'))
    .prefault([])
    .describe('PDBs that open by themselves once the node is cordoned, as namespace/name. * matches any text.'),
  waitForPods: list(labelSelector)
    .prefault([])
    .describe("Label selectors. A node's turn waits while a pod that matches one runs on it."),
  gracePeriod: duration.optional().describe("The most time that a pod gets to stop. By default, each pod's own."),
  volumeTimeout: period.prefault('2m').describe('How long volumes may take to detach.'),
});

const loadBalancers = z.object({
  wait: duration
    .prefault('0s')
    .describe(
      'The least wait for a node to drain, and to rejoin. Unset, 30s where a Service has a balancer that no API shows.',
    ),
  timeout: period.prefault('5m').describe('How long past its own drain delay a balancer may take.'),
  drainAhead: integer(0)
    .default(0)
    .describe('How many further nodes may leave their balancers while they wait for a place.'),
});

const reboot = z.object({
  timeout: period.prefault('20m').describe('How long a node may take to come back.'),
  expectKernel: matching(/^(>= ?)?\d+([.+-][\w.+~-]*)?$/, 'a kernel version, such as 6.8 or ">=6.8.0-45"')
    .optional()
    .describe('The kernel that a node must come back with: a version, its first components, or >=VERSION.'),
  required: sentinel
    .optional()
    .describe('How --reboot-required asks a node. By default, whether /var/run/reboot-required exists.'),
});

const restore = z.object({
  timeout: period.prefault('10m').describe('How long balancer targets and evicted workloads may take to recover.'),
});

const hooks = z.object({
  beforeReboot: list(name).prefault([]).describe('Names of hooks to run once the node is empty.'),
  afterReboot: list(name).prefault([]).describe('Names of hooks to run before the node returns to service.'),
});

const health = z.object({
  gates: list(name).prefault([]).describe('Names of gates that run beside the built-in ones.'),
  interval: period.prefault('30s').describe('How often the gates are checked.'),
  grace: duration.prefault('2m').describe('How long a gate may fail before the run pauses.'),
});

/** With every default filled in. */
const complete = z.object({
  action: z
    .enum(['reboot', 'hold', 'replace'])
    .default('reboot')
    .describe(
      'hold drains a node and keeps it out until it is released. replace adds a successor, and removes the node.',
    ),
  maxUnavailable: maxUnavailable.default(1).describe('How many nodes may be unavailable: a count or a percentage.'),
  budgetTimeout: period
    .prefault('15m')
    .describe('How long to wait when nodes that nobody is working on fill the budget.'),
  tolerateFailures: integer(0)
    .default(0)
    .describe('How many nodes of a cluster may fail, and be put back in service, before the run halts.'),
  oneZoneAtATime: flag.default(false).describe('Whether to finish one zone before starting the next.'),
  nodeDuration: period.optional().describe("How long one node is expected to take, instead of the plan's estimate."),
  notice: duration.prefault('0s').describe('How long before its first node a rollout is announced on a cluster.'),
  drain: drain.prefault({}).describe('How pods leave a node.'),
  loadBalancers: loadBalancers.prefault({}).describe('How traffic leaves a node.'),
  reboot: reboot.prefault({}).describe('What counts as a good reboot.'),
  restore: restore.prefault({}).describe('How a node returns to service.'),
  hooks: hooks.prefault({}).describe('What runs around each reboot.'),
  health: health.prefault({}).describe('What is checked between nodes and during a soak.'),
});

/** `isZeroMeant` tells a wait of zero that the file asks for from the default one. */
export type Policy = z.output<typeof complete> & { loadBalancers: { isZeroMeant?: true } };

/** What one level of the file says about policy. */
export type PolicyLayer = { [Key in keyof Policy]?: Partial<Policy[Key]> };

type Key = z.ZodOptional<z.ZodType> | z.ZodDefault<z.ZodType> | z.ZodPrefault<z.ZodType>;

/** A default in one level would override what a weaker level says. */
function withoutDefaults({ shape }: z.ZodObject): Schema<object> {
  return section(
    mapValues(shape, (key: Key) => {
      const value = key.unwrap();
      return (value instanceof z.ZodObject ? withoutDefaults(value) : value).optional().describe(key.description ?? '');
    }),
  );
}

export const policy: Schema<PolicyLayer> = withoutDefaults(complete).meta({ id: 'policy' });

/** Later layers override earlier ones key by key, inside each group too. A list replaces a list. */
export function mergePolicies(layers: (PolicyLayer | undefined)[]): Policy {
  const merged: Record<string, unknown> = complete.parse({});
  for (const [key, value] of layers.flatMap((layer) => Object.entries(structuredClone(layer) ?? {}))) {
    merged[key] = typeof value === 'object' ? { ...Object(merged[key]), ...value } : value;
  }
  if (layers.some((layer) => layer?.loadBalancers?.wait === 0)) Object(merged.loadBalancers).isZeroMeant = true;
  return merged as Policy;
}
