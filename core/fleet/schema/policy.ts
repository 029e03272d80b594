import { z } from 'zod';
import { MINUTE, SECOND } from '../../duration.js';
import type { Policy } from '../model.js';
import { quote } from '../problems.js';
import { duration, flag, list, matching, name, period, refuse, type Schema, scalar, section } from './values.js';

type Group = 'drain' | 'loadBalancers' | 'reboot' | 'restore' | 'hooks' | 'health';

/** What one level of the file says about policy. */
export type PolicyLayer = Partial<Omit<Policy, Group>> & { [Key in Group]?: Partial<Policy[Key]> };

const DEFAULTS: Policy = {
  action: 'reboot',
  maxUnavailable: 1,
  budgetTimeout: 15 * MINUTE,
  oneZoneAtATime: false,
  notice: 0,
  drain: { timeout: 15 * MINUTE, remedies: [], allowUnmanagedPods: false, waitForPdbs: [], volumeTimeout: 2 * MINUTE },
  loadBalancers: { wait: 0, timeout: 5 * MINUTE },
  reboot: { timeout: 20 * MINUTE },
  restore: { timeout: 10 * MINUTE },
  hooks: { beforeReboot: [], afterReboot: [] },
  health: { gates: [], interval: 30 * SECOND, grace: 2 * MINUTE },
};

/** Later layers override earlier ones key by key. A list replaces a list. */
export function mergePolicies(layers: (PolicyLayer | undefined)[]): Policy {
  return structuredClone(layers.reduce(override, DEFAULTS));
}

function override(base: Policy, layer: PolicyLayer = {}): Policy {
  return {
    ...base,
    ...layer,
    drain: { ...base.drain, ...layer.drain },
    loadBalancers: { ...base.loadBalancers, ...layer.loadBalancers },
    reboot: { ...base.reboot, ...layer.reboot },
    restore: { ...base.restore, ...layer.restore },
    hooks: { ...base.hooks, ...layer.hooks },
    health: { ...base.health, ...layer.health },
  };
}

const maxUnavailable = scalar(
  (given): Policy['maxUnavailable'] => {
    if (/^[1-9]\d{0,8}(\.0+)?$/.test(given)) return Number(given);
    const percent = Number(/^(\d+(?:\.\d+)?) ?%$/.exec(given)?.[1]);
    if (percent > 0 && percent <= 100) return `${percent}%`;
    return refuse(`${quote(given)} is not a budget. Give a count of 1 or more, or a percentage up to 100%.`);
  },
  { type: ['integer', 'string'] },
);

const drain = section({
  timeout: period.optional().describe("How long a node's pods may take to leave."),
  remedies: list(z.enum(['add-replica', 'add-node', 'accept-downtime']))
    .optional()
    .describe('The allowed ways past a blocked drain, in order of preference.'),
  allowUnmanagedPods: flag.optional().describe('Whether pods that no controller would recreate may be lost.'),
  waitForPdbs: list(matching(/^(\*|[a-z0-9*-]+\/[a-z0-9.*-]+)$/, 'namespace/name, such as db/*-primary'))
    .optional()
    .describe('PDBs that open by themselves once the node is cordoned, as namespace/name. * matches any text.'),
  volumeTimeout: period.optional().describe('How long volumes may take to detach.'),
});

const loadBalancers = section({
  wait: duration.optional().describe('The wait where no API can tell when a node has drained.'),
  timeout: period.optional().describe('How long past its own drain delay a balancer may take.'),
});

const reboot = section({
  timeout: period.optional().describe('How long a node may take to come back.'),
  expectKernel: matching(/^(>= ?)?\d+([.+-][\w.+~-]*)?$/, 'a kernel version, such as 6.8 or ">=6.8.0-45"')
    .optional()
    .describe('The kernel that a node must come back with: a version, its first components, or >=VERSION.'),
});

const restore = section({
  timeout: period.optional().describe('How long balancer targets and evicted workloads may take to recover.'),
});

const hooks = section({
  beforeReboot: list(name).optional().describe('Names of hooks to run once the node is empty.'),
  afterReboot: list(name).optional().describe('Names of hooks to run before the node returns to service.'),
});

const health = section({
  gates: list(name).optional().describe('Names of gates that run beside the built-in ones.'),
  interval: period.optional().describe('How often the gates are checked.'),
  grace: duration.optional().describe('How long a gate may fail before the run pauses.'),
});

export const policy: Schema<PolicyLayer> = section({
  action: z.enum(['reboot', 'hold']).optional().describe('hold drains a node and keeps it out until it is released.'),
  maxUnavailable: maxUnavailable.optional().describe('How many nodes may be unavailable: a count or a percentage.'),
  budgetTimeout: period.optional().describe('How long to wait when nodes that nobody is working on fill the budget.'),
  oneZoneAtATime: flag.optional().describe('Whether to finish one zone before starting the next.'),
  nodeDuration: period.optional().describe("How long one node is expected to take, instead of the plan's estimate."),
  notice: duration.optional().describe('How long before its first node a rollout is announced on a cluster.'),
  drain: drain.optional().describe('How pods leave a node.'),
  loadBalancers: loadBalancers.optional().describe('How traffic leaves a node.'),
  reboot: reboot.optional().describe('What counts as a good reboot.'),
  restore: restore.optional().describe('How a node returns to service.'),
  hooks: hooks.optional().describe('What runs around each reboot.'),
  health: health.optional().describe('What is checked between nodes and during a soak.'),
}).meta({ id: 'policy' });
