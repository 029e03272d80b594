// From a caller's options to a run's request. They are checked, as a misspelt key would widen a run to every node.
import { z } from 'zod';
import { UsageError } from '../../core/errors.js';
import { validate } from '../../core/fleet/problems.js';
import { selection } from '../../core/fleet/schema/nodes.js';
import { section, someOf, text } from '../../core/fleet/schema/values.js';
import type { Override, RunRequest } from '../../core/run/request.js';

interface RunOptions {
  /** Drain and keep out, until `release`. */
  hold?: boolean;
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
  select?: { nodes?: string[]; selector?: string; uptimeOver?: string; kernelOlderThan?: string; needsReboot?: string };
}

type Work = Omit<RunRequest, 'fleet' | 'requestedBy'>;

const common = {
  hold: z.boolean().optional(),
  ignore: z.array(z.enum(['window', 'freeze', 'notice'])).default([]),
  reason: z.string().optional(),
};
const maintainOptions = section({ ...common, cluster: text, nodes: someOf(text) });
const rolloutOptions = section({ ...common, clusters: someOf(text).optional(), select: selection.optional() });

export function maintenanceOf(options: MaintainOptions): Work {
  const { cluster, nodes, ignore, ...rest } = checked('maintain', maintainOptions, options);
  return { ...rest, kind: 'maintain', clusters: [cluster], selection: { nodes }, overrides: ignore };
}

export function rolloutOf(options: RolloutOptions): Work {
  const { select = {}, ignore, ...rest } = checked('rollout', rolloutOptions, options);
  return { ...rest, kind: 'rollout', selection: select, overrides: ignore };
}

function checked<T extends RunOptions>(call: string, schema: z.ZodType<T>, options: unknown): T {
  const result = validate(schema, options);
  if ('problems' in result) {
    throw new UsageError(result.problems.map(({ path, cause }) => `${[call, ...path].join('.')}: ${cause}`).join('\n'));
  }
  const { ignore, reason } = result.value;
  if (ignore?.length && !reason?.trim()) throw new UsageError(`${call}.ignore goes on the record. Give a reason.`);
  return result.value;
}
