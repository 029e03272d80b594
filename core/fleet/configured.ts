import type { Cluster, Fleet } from './model.js';

/** One cluster's part of the fleet file, as the worker has it now. */
export interface Configured {
  readonly name: string;
  readonly settings: Cluster;
  fleet(): Fleet;
  /** Throws if the cluster has left the file. */
  requireListed(): void;
}
