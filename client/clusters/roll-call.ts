import { rollCall } from '../../activities/cluster/roll-call.js';
import { plainStep } from '../../activities/step.js';
import type { RollCall } from '../report/fleet.js';
import type { Work } from '../request.js';
import { type Clusters, eachReachable } from './each.js';

/** With this machine's fleet file and credentials. */
export async function rollCallHere(scope: Clusters, work: Work): Promise<RollCall> {
  return { clusters: scope.clusters, ...(await eachReachable(scope, (link) => rollCall(link, plainStep(), work))) };
}
