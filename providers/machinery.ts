import type { Node } from '../core/objects/kinds.js';
import type { ListedBalancer } from './descriptor.js';
import type { Call, LoadBalancers, Provider, TerminationQueue } from './provider.js';

/** What stands behind one cluster's nodes: their providers and their balancers. */
export interface Machinery {
  providerFor(node: Node): Promise<Provider | undefined>;
  platformFor(node: Node): Promise<{ name: string; balancers: LoadBalancers } | undefined>;
  listedBalancers(): Promise<[string, ListedBalancer][]>;
  terminations(): Promise<TerminationQueue> | undefined;
  call(step: { signal: AbortSignal }): Call;
}
