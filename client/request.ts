// From a caller's options, or the CLI's flags, to the work of a run. This is the one place where they are checked, and
// the check is strict, as a misspelt key would widen a run to every node.

import * as z from 'zod';
import { UsageError } from '../core/errors.js';
import { type KeyPath, validate } from '../core/fleet/problems.js';
import { section, someOf, text } from '../core/fleet/schema/values.js';
import { requireShortReason } from '../core/run/limits.js';
import { OVERRIDES, type Override, type RunRequest } from '../core/run/request.js';
import { requireSmall } from '../core/run/work.js';
import { selection, type WrittenSelection } from '../core/selection.js';
import { EVERY_POOL, KUBERNETES_VERSION } from '../core/upgrade/pool.js';

interface RunOptions {
  /** Drain and keep out, until `release`. */
  hold?: boolean;
  /** Add a successor for each node and remove the node, whatever `policy.action` says. */
  replace?: boolean;
  /** Rules to pass over. This needs a `reason`. */
  ignore?: Override[];
  reason?: string;
}

export interface MaintainOptions extends RunOptions {
  cluster: string;
  nodes: string[];
}

export interface RolloutOptions extends RunOptions {
  /** With none, the whole fleet. */
  clusters?: string[];
  /** As a schedule's `select` in the fleet file. With none, every node. */
  select?: WrittenSelection;
}

export interface UpgradeOptions extends Pick<RolloutOptions, 'clusters' | 'ignore' | 'reason'> {
  /** Such as `1.34`. With none, the latest node image. */
  kubernetes?: string;
}

export type Work = Omit<RunRequest, 'requestedBy'>;

const MOST_PROBLEMS = 10;

const common = {
  hold: z.boolean().optional(),
  replace: z.boolean().optional(),
  ignore: z.array(z.enum(OVERRIDES)).default([]),
  reason: z.string().optional(),
};
const rollout = section({ ...common, clusters: someOf(text).optional(), select: selection.default({}) });
const maintain = section({ ...common, cluster: text, nodes: someOf(text) }).transform(
  ({ cluster, nodes, ...rest }): z.output<typeof rollout> => ({ ...rest, clusters: [cluster], select: { nodes } }),
);
const upgrade = section({
  ...{ ignore: common.ignore, reason: common.reason, clusters: someOf(text).optional() },
  // As a number, 1.30 would be 1.3. kubectl prints a version with a v.
  kubernetes: z
    .string()
    .transform((given) => given.trim().replace(/^v/, ''))
    .refine(
      (version) => KUBERNETES_VERSION.test(version),
      'that is not a version of Kubernetes. Give one such as 1.34 or 1.34.2.',
    )
    .optional(),
});

/** `spell` gives an option's name as the caller knows it. */
export function workOf(
  { kind, fleet }: Pick<Work, 'kind' | 'fleet'>,
  options: MaintainOptions | RolloutOptions,
  spell = (path: KeyPath) => [kind, ...path].join('.'),
): Work {
  const { select, ignore, ...rest } = requireValid(kind === 'maintain' ? maintain : rollout, options, spell);
  if (rest.hold && rest.replace)
    throw new UsageError(`${spell(['hold'])} keeps a node, and ${spell(['replace'])} removes it. Choose one.`);
  requireShortReason(rest.reason);
  requireSmall({ selection: select });
  if (ignore.length > 0 && !rest.reason?.trim())
    throw new UsageError(`${spell(['ignore'])} goes on the record, so it needs ${spell(['reason'])}.`);
  // In one form, so that the same work is known again. kubectl prints a name as node/NAME.
  const nodes = select.nodes && [...new Set(select.nodes.map((name) => name.replace(/^nodes?\//, '')))].sort();
  return { ...rest, kind, fleet, selection: { ...select, nodes }, overrides: ignore };
}

export function upgradeOf(
  fleet: string,
  options: UpgradeOptions,
  spell = (path: KeyPath) => ['upgrade', ...path].join('.'),
): Work {
  const { kubernetes, ...rest } = requireValid(upgrade, options, spell);
  const work = workOf({ kind: 'rollout', fleet }, { ...rest, select: { nodes: [EVERY_POOL] } }, spell);
  return { ...work, upgrade: { kubernetes } };
}

export function requireValid<Value>(
  schema: z.ZodType<Value>,
  options: unknown,
  spell: (path: KeyPath) => string,
): Value {
  const result = validate(schema, options);
  if (!('problems' in result)) return result.value;
  const problems = result.problems.slice(0, MOST_PROBLEMS);
  throw new UsageError(problems.map(({ path, cause }) => `${spell(path)}: ${cause}`).join('\n'));
}
