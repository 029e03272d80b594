import type { NodeRecord } from '../../core/run/node.js';
import type { RunRequest } from '../../core/run/request.js';
import { ensureSearchAttributes } from '../../worker/search-attributes.js';
import type { ChangeReport } from '../changes.js';
import type { HistoryEntry } from '../history.js';
import { orderFor } from '../order.js';
import { Slipway } from '../slipway.js';
import { type MaintainOptions, maintenanceOf, type RolloutOptions, rolloutOf } from './requests.js';
import { handleFor, type Run, type Why } from './run.js';
import { type Environment, openTemporal } from './temporal.js';

export interface ConnectOptions {
  /** The `name` in the workers' fleet file. */
  fleet: string;
  /** Who to put on the record. The default is the CLI's. */
  user?: string;
  /** Where Temporal's settings are looked for. The default is `process.env`. */
  env?: Environment;
}

export interface FleetClient {
  /** Starts on these nodes of one cluster. */
  maintain(options: MaintainOptions): Promise<Run>;
  /** Starts on the fleet, stage by stage. */
  rollout(options?: RolloutOptions): Promise<Run>;
  /** A run that anybody has started. */
  run(id: string): Run;
  /** Returns a held or quarantined node to service. */
  release(options: { cluster: string; node: string } & Why): Promise<NodeRecord>;
  /** What Slipway has done to nodes, the latest first. */
  history(options?: { clusters?: string[]; node?: string; since?: Date; limit?: number }): Promise<HistoryEntry[]>;
  /** What the inventory watchers of these clusters have found. */
  changes(options: { clusters: string[]; since?: Date }): Promise<ChangeReport>;
  /** Runs go on. */
  close(): Promise<void>;
}

/** Needs only Temporal: the workers hold the fleet file and the credentials. */
export async function connect({ fleet, user, env = process.env }: ConnectOptions): Promise<FleetClient> {
  const { client } = await openTemporal(env);
  const slipway = new Slipway(client);
  const by = user ? { name: user, authenticated: false } : orderFor({}).by;
  const run = (id: string) => handleFor(slipway, id, by);
  const start = async (work: Omit<RunRequest, 'fleet' | 'requestedBy'>) => {
    await ensureSearchAttributes(client);
    return run(await slipway.runs.start({ ...work, fleet, requestedBy: by }));
  };
  return {
    maintain: async (options) => start(maintenanceOf(options)),
    rollout: async (options = {}) => start(rolloutOf(options)),
    run,
    release: ({ cluster, node, reason }) => slipway.steer.release({ fleet, cluster, node }, { by, reason }),
    history: (options) => slipway.history({ ...options, fleet, since: options?.since?.toISOString() }),
    changes: ({ clusters, since }) => slipway.changes({ fleet, clusters, since: since?.toISOString() }),
    close: () => client.connection.close(),
  };
}
