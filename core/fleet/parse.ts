import { z } from 'zod';
import { findInconsistencies, layersFor } from './consistency.js';
import { decode } from './decode.js';
import type { Cluster, Fleet, ProviderSettings } from './model.js';
import { resolvePaths } from './paths.js';
import { validate } from './problems.js';
import { DEFAULT_LEDGER_NAMESPACE, type FleetFile, fleetFile } from './schema/file.js';
import { mergePolicies } from './schema/policy.js';
import { readSource } from './source.js';

export { MAX_FLEET_BYTES } from './decode.js';

/** Top-level keys that Slipway passes over: `x-*` holds anchors, and `$schema` is for editors. */
const IGNORED_KEY = /^(x-|\$schema$)/;

/** Reads a fleet file, or throws a `UsageError` with one line for each problem. */
export function parseFleet(bytes: Uint8Array, path: string): Fleet {
  const source = readSource(decode(bytes, path), path);
  const result = validate(fleetFile, withoutIgnoredKeys(source.value));
  if ('problems' in result) throw source.errorFor(result.problems);
  const problems = findInconsistencies(result.value);
  if (problems.length > 0) throw source.errorFor(problems);
  return resolvePaths(assemble(result.value), path);
}

/** The fleet of someone who has no fleet file: one cluster, with every default. */
export function defaultFleet(cluster: {
  name: string;
  context?: string;
  kubeconfig?: string;
  provider?: ProviderSettings;
}): Fleet {
  return assemble({
    name: 'default',
    clusters: { [cluster.name]: { ...cluster, ledgerNamespace: DEFAULT_LEDGER_NAMESPACE, windows: [], freezes: [] } },
    stages: [],
    hooks: {},
    gates: {},
    schedules: [],
    notifications: [],
  });
}

/** For editors. It knows keys and types; `parseFleet` checks more. */
export function fleetJsonSchema(): Record<string, unknown> {
  return {
    title: 'Slipway fleet file',
    ...z.toJSONSchema(fleetFile, { io: 'input', target: 'draft-7' }),
    patternProperties: { [IGNORED_KEY.source]: { description: 'Ignored by Slipway.' } },
  };
}

function withoutIgnoredKeys(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).filter(([key]) => !IGNORED_KEY.test(key)));
}

function assemble(file: FleetFile): Fleet {
  const { name, hooks, gates, schedules, notifications } = file;
  const clusters = Object.entries(file.clusters).map(
    ([name, settings]): Cluster => ({ name, ...settings, policy: mergePolicies(layersFor(file, name)) }),
  );
  const onlyStage = { name: 'all', clusters: Object.keys(file.clusters), canary: 0, soak: 0, approval: false };
  return {
    name,
    clusters: Object.fromEntries(clusters.map((cluster) => [cluster.name, cluster])),
    stages: file.stages.length > 0 ? file.stages.map(({ policy: _, ...stage }) => stage) : [onlyStage],
    hooks,
    gates,
    schedules,
    notifications,
  };
}
