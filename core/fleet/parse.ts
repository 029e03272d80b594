import { mapValues } from '../collections.js';
import { findInconsistencies, layersFor } from './consistency.js';
import { decode } from './decode.js';
import { type Kind, type Kinds, kindOf, type ProviderSettings } from './kinds.js';
import type { Cluster, Fleet, Gate, Hook } from './model.js';
import { type Paths, pathsBeside } from './paths.js';
import { type KeyPath, validate } from './problems.js';
import { type FleetFile, fleetFile } from './schema/file.js';
import { mergePolicies } from './schema/policy.js';
import { readSource, type Source } from './source.js';

export { MAX_FLEET_BYTES } from './decode.js';

/** Top-level keys that Slipway passes over: `x-*` holds anchors, and `$schema` is for editors. */
export const IGNORED_KEY = /^(x-|\$schema$)/;

/** Reads a fleet file, or throws a `UsageError` with one line for each problem. */
export function parseFleet(bytes: Uint8Array, path: string, kinds: Kinds): Fleet {
  const source = readSource(decode(bytes, path), path);
  const result = validate(fleetFile(kinds), withoutIgnoredKeys(source.value));
  if ('problems' in result) throw source.errorFor(result.problems);
  const problems = findInconsistencies(result.value, kinds);
  if (problems.length > 0) throw source.errorFor(problems);
  return assemble(resolvePaths(result.value, pathsBeside(path), kinds, source));
}

/** The fleet of someone who has no fleet file: one cluster, with every default. Its name may be any context's. */
export function defaultFleet({ name, ...own }: Pick<Cluster, 'name' | 'context' | 'kubeconfig' | 'provider'>): Fleet {
  const blank = { version: '1', name: 'default', clusters: { only: {} } };
  const file = fleetFile({ providers: [], balancers: [] }).parse(blank);
  const clusters = Object.values(file.clusters).map((defaults) => [name, { ...defaults, ...own }]);
  return assemble({ ...file, clusters: Object.fromEntries(clusters) });
}

function withoutIgnoredKeys(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => !IGNORED_KEY.test(key)));
}

function resolvePaths(file: FleetFile, paths: Paths, kinds: Kinds, source: Source): FleetFile {
  const check = <T extends Gate | Hook>(given: T): T =>
    given.type === 'command' ? { ...given, command: paths.command(given.command) } : given;
  const settings = (among: readonly Kind[], given: ProviderSettings, at: KeyPath) =>
    kindOf(among, given).resolve?.(given, paths, Object(source.typedAt(['clusters', ...at]))) ?? given;
  const clusters = mapValues(file.clusters, (cluster, name) => ({
    ...cluster,
    ...(cluster.kubeconfig && { kubeconfig: paths.file(cluster.kubeconfig) }),
    ...(cluster.provider && { provider: settings(kinds.providers, cluster.provider, [name, 'provider']) }),
    balancers: cluster.balancers.map((each, index) => settings(kinds.balancers, each, [name, 'balancers', index])),
  }));
  return { ...file, clusters, hooks: mapValues(file.hooks, check), gates: mapValues(file.gates, check) };
}

function assemble(file: FleetFile): Fleet {
  const { version: _version, policy: _policy, clusters, stages, ...rest } = file;
  const onlyStage = { name: 'all', clusters: Object.keys(clusters), canary: 0, soak: 0, approval: false };
  return {
    ...rest,
    clusters: mapValues(clusters, (own, name) => ({ name, ...own, policy: mergePolicies(layersFor(file, name)) })),
    stages: stages.length > 0 ? stages.map(({ policy: _, ...stage }) => stage) : [onlyStage],
  };
}
