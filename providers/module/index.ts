// A provider in the operator's own JavaScript file. Its shape is checked at once, not when a node is already drained.
import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { messageOf, PermanentError, RefusedError, UsageError } from '../../core/errors.js';
import { formatPath } from '../../core/fleet/problems.js';
import { didYouMean, plainText } from '../../core/text.js';
import type { Provider } from '../provider.js';
import { contract, PARTS } from './contract.js';
import type { ModuleSettings } from './descriptor.js';

export async function moduleProvider({ path, options }: ModuleSettings, cluster: string): Promise<Provider> {
  const refuse = (cause: string): never => {
    throw new UsageError(`clusters.${cluster}.provider: the module ${path} ${cause}`);
  };
  const failed = (what: string) => (error: unknown) =>
    refuse(`${what}: ${plainText(messageOf(error)).replace(/\.$/, '')}. Mend it, or its options.`);

  if (!existsSync(path)) refuse('does not exist. Give its path relative to the fleet file.');
  const { default: create } = await import(pathToFileURL(path).href).catch(failed('cannot be loaded'));
  if (typeof create !== 'function') refuse('has no function as its default export. Export (options) => provider.');
  // A module may be unable to import Slipway, or may import another copy, whose errors we would not know.
  const make = async () => create(structuredClone(options), { PermanentError, RefusedError });
  const made = await make().catch(failed('failed to make its provider'));

  const { data, error } = contract.safeParse(made);
  const faults = error?.issues.map(({ path, message }) => `${formatPath(path) || 'it'} must be ${message}`) ?? [];
  // With `balancer` for `balancers`, nodes would be rebooted undrained.
  const absent = Object.keys(PARTS).filter((name) => made?.[name] === undefined);
  const slips = Object.keys(made ?? {}).filter((name) => didYouMean(name, absent));
  if (slips[0]) refuse(`gives a provider with "${plainText(slips[0])}".${didYouMean(slips[0], absent)}`);
  if (error) refuse(`gives no valid provider: ${faults.join('; ')}. Follow the Provider type in docs/library.md.`);
  const { diagnose, ...parts } = data as unknown as Provider;
  const loaded = { check: 'Provider module', status: 'ok', message: `${path} gives a valid provider.` } as const;
  return { ...parts, diagnose: async (nodes, call) => [loaded, ...((await diagnose?.(nodes, call)) ?? [])] };
}
