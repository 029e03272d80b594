import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import type { Log } from '../activities/log.js';
import type { NodeJob } from '../core/run/node.js';

/** A line for each activity that works on a node, so that the log alone shows how far the node got. */
export function logSteps(log: Log, cluster: string): ActivityInterceptorsFactory {
  return ({ info: { activityType: activity, attempt } }) => ({
    inbound: {
      execute(input, next) {
        const { node, owner } = (input.args[0] ?? {}) as Partial<NodeJob>;
        if (owner) log.info({ cluster, node, run: owner.run, activity, attempt }, `${node}: ${activity}`);
        return next(input);
      },
    },
  });
}
