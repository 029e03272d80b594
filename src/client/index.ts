export type { ClusterPlan } from '../activities/cluster/plan.js';
export type { Call, LoadBalancers, Machines, NodeSupply, Provider, TargetState } from '../activities/provider.js';
export { PermanentError, RefusedError, UnreachableError, UsageError } from '../core/errors.js';
export type { Fleet, Selection } from '../core/fleet/model.js';
export type { NodeRecord, Outcome } from '../core/run/node.js';
export type { Order, RunRequest } from '../core/run/request.js';
export { readFleetFile } from '../worker/fleet-file.js';
export { Slipway } from './slipway.js';
export type { NodeStatus, RunStatus } from './status.js';
