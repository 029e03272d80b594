// A provider in the operator's own JavaScript file. Its shape is checked at once, not when a node is already drained.
import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { messageOf, UsageError } from '../../core/errors.js';
import { formatPath } from '../../core/fleet/problems.js';
import { plainText } from '../../core/text.js';
import type { Provider } from '../provider.js';
import type { ModuleSettings } from './descriptor.js';

const method = z.custom((value) => typeof value === 'function', 'a function');
const millis = z.number('a number of milliseconds').nonnegative('a number of milliseconds');

function part(required: string[], optional: string[], others: z.ZodRawShape = {}) {
  const methods = [...required.map((name) => [name, method]), ...optional.map((name) => [name, method.optional()])];
  return z.object({ ...Object.fromEntries(methods), ...others }, 'an object');
}

const provider = part([], ['diagnose'], {
  machines: part(['reboot'], ['obstacle', 'protect', 'rebootFailure', 'cleanUp'], {
    rebootAllowance: millis.optional(),
  }),
  balancers: part(['find', 'deregister', 'states', 'register'], ['podTargets', 'probes'], {
    unverifiedDrain: millis.optional(),
  }).optional(),
  supply: part(['prepare', 'add', 'identify', 'remove'], []).optional(),
});

export async function moduleProvider({ path, options }: ModuleSettings, cluster: string): Promise<Provider> {
  const refuse = (cause: string): never => {
    throw new UsageError(`clusters.${cluster}.provider: the module ${path} ${cause}`);
  };
  const failed = (what: string) => (error: unknown) =>
    refuse(`${what}: ${plainText(messageOf(error)).replace(/\.$/, '')}. Mend it, or its options.`);

  if (!existsSync(path)) refuse('does not exist. Give its path relative to the fleet file.');
  const { default: create } = await import(pathToFileURL(path).href).catch(failed('cannot be loaded'));
  if (typeof create !== 'function') refuse('has no function as its default export. Export (options) => provider.');
  const made = await (async () => create(structuredClone(options)))().catch(failed('failed to make its provider'));
  const faults = provider
    .safeParse(made)
    .error?.issues.map((it) => `${formatPath(it.path) || 'it'} must be ${it.message}`);
  return faults ? refuse(`gives no valid provider: ${faults.join('; ')}. See the library's Provider type.`) : made;
}
