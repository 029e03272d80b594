import { Context } from '@temporalio/activity';
import { type Millis, timestamp } from '../core/duration.js';
import { UsageError } from '../core/errors.js';
import type { Fleet, Stage } from '../core/fleet/model.js';
import { defaultFleet } from '../core/fleet/parse.js';
import type { SlipwayEvent } from '../core/run/events.js';
import type { NodeJob } from '../core/run/node.js';
import type { RunRequest } from '../core/run/request.js';
import { requireNamedStarter, requireReason, requireSound, stagesFor } from '../core/run/stages.js';
import type { ClusterResult } from '../core/run/state.js';
import { selectionOf } from '../core/run/work.js';
import type { Kube } from '../kubernetes/kube.js';
import { asActivity } from './bind.js';
import { timeWatched } from './cluster/soak.js';
import type { ClusterLink } from './cluster-link.js';
import * as clusterWork from './cluster-work.js';
import { emitEvent, emitFleetEvent } from './emit.js';
import { explained } from './explain.js';
import type { Log } from './log.js';
import { refuseAfterReset, underMandate } from './mandate.js';
import { deliver } from './notify/deliver.js';
import { refuseOverlap } from './overlap.js';
import { findPrincipals, type Principals } from './principals.js';
import { awaitCluster, findAtWork } from './rejoin.js';
import type { Step } from './step.js';

type Bound<Work> = Work extends (link: ClusterLink, step: Step, ...args: infer Args) => infer Result
  ? (...args: Args) => Result
  : never;

export interface Emitter {
  emit(event: SlipwayEvent): Promise<void>;
  deliver(receiver: string, event: SlipwayEvent): Promise<void>;
}

export type ClusterActivities = { [Name in keyof typeof clusterWork]: Bound<(typeof clusterWork)[Name]> } & Emitter & {
    findAtWork: typeof findAtWork;
  };

export interface FleetActivities extends Emitter {
  stages(request: RunRequest): Promise<Stage[]>;
  timeWatched(): Promise<Millis | undefined>;
  /** The same as `stages`, for a caller that starts no run. */
  listStages(request: Pick<RunRequest, 'kind' | 'clusters'>): Promise<Stage[]>;
  awaitCluster(cluster: string, workflowId: string): Promise<ClusterResult>;
  /** Whom the server knows as the starter of the calling run, and as the signer of an order to it. */
  principals(about: { origin?: string; ticket?: string }): Promise<Principals>;
}

/** A node's silence is there before it is touched, and gone before its outcome is told or the gates are asked again. */
const CHANGE_A_PLACE = ['takePlace', 'placeOrLead', 'restore', 'retire', 'hand-over', 'park'];

export function createClusterActivities(link: ClusterLink, log: Log): ClusterActivities {
  const bound = Object.entries(clusterWork).map(([name, work]) => [
    name,
    async (...args: unknown[]) => {
      refuseAfterReset(args[0]);
      const run = async (step: Step) => {
        const result = await Reflect.apply(work, undefined, [link, step, ...args.map((arg) => byOurClock(link, arg))]);
        if (CHANGE_A_PLACE.includes(name)) await link.silences.catchUp();
        return result;
      };
      return asActivity((step) => explained(name, step, (told) => underMandate(name, args[0], told, run)));
    },
  ]);
  return {
    ...Object.fromEntries(bound),
    findAtWork: (workflowId) => asActivity(() => findAtWork(workflowId)),
    emit: (event) => asActivity(() => emitEvent(log, event, link, Context.current().client)),
    deliver: deliverer(link.fleet),
  };
}

/** With `isFileless`, it shares its queue with commands on other contexts, and answers for their clusters too. */
export function createFleetActivities(
  fleet: () => Fleet,
  log: Log,
  isFileless = false,
  uiUrl?: string,
): FleetActivities {
  return {
    stages: (request) =>
      asActivity(async () => {
        requireSound(fleet());
        requireReason(request);
        selectionOf(request);
        await refuseOverlap(request);
        const [name] = request.clusters ?? [];
        const stages = stagesFor(isFileless && name ? defaultFleet({ name }) : fleet(), request);
        requireNamedStarter(stages, request);
        if (request.kind === 'rollout' || stages.flatMap(({ clusters }) => clusters).length === 1) return stages;
        throw new UsageError('A request to maintain is for one cluster. Name it in clusters.');
      }),
    timeWatched: () => asActivity(timeWatched),
    listStages: (request) => asActivity(async () => stagesFor(fleet(), request)),
    awaitCluster: (cluster, workflowId) => asActivity((step) => awaitCluster(step, cluster, workflowId)),
    principals: (about) => {
      const { client, info } = Context.current();
      return asActivity(() => findPrincipals(client, info.workflowExecution?.workflowId ?? '', about));
    },
    emit: (event) => asActivity(() => emitFleetEvent(log, event, fleet(), Context.current().client, uiUrl)),
    deliver: deliverer(fleet),
  };
}

/** A termination's deadline comes from the cloud, and the steps compare it with this worker's clock. */
function byOurClock(link: Kube, argument: unknown): unknown {
  const deadline = (argument as Partial<NodeJob> | undefined)?.terminatesAt;
  return deadline ? { ...(argument as NodeJob), terminatesAt: timestamp(link.clock.local(deadline)) } : argument;
}

function deliverer(fleet: () => Fleet): Emitter['deliver'] {
  return (receiver, event) => asActivity(({ signal }) => deliver(fleet(), receiver, event, signal));
}
