// The orders that a run's own worker carries out at once.
import type { Order } from '../../../core/run/request.js';
import { orderFor } from '../../order.js';
import { isOver, type RunStatus } from '../../status.js';
import type { Steering } from '../../steering.js';
import { EXIT, type ExitCode } from '../exit.js';
import { requireAttended, withRun } from '../find-run.js';
import type { OrderOptions } from '../options.js';
import { show } from '../output.js';

export function pause(typed: string, options: OrderOptions): Promise<ExitCode> {
  return give(typed, options, async (steer, { id }, order) => {
    await steer.pause(id, order);
    return `Paused. Nodes in flight finish; slipway resume ${id} goes on.`;
  });
}

export function resume(typed: string, options: OrderOptions & { rebaseline?: boolean }): Promise<ExitCode> {
  return give(typed, options, async (steer, { id }, order) => {
    await steer.resume(id, { ...order, rebaseline: options.rebaseline });
    return 'Resumed. The health gates are checked again before the next node.';
  });
}

export function approve(typed: string, options: OrderOptions & { stage?: string }): Promise<ExitCode> {
  return give(typed, options, async (steer, { id, stages }, order) => {
    // Naming the stage that was seen keeps a slow approval from passing the next one.
    const stage = options.stage ?? stages.find(({ state }) => state === 'awaiting-approval')?.name;
    await steer.approve(id, { ...order, stage });
    return `Approved stage ${stage ?? ''} as ${order.by.name}.`;
  });
}

export function skip(typed: string, node: string, options: OrderOptions): Promise<ExitCode> {
  return give(typed, options, async (steer, { id }, order) => {
    await steer.skip(id, node, { ...order, cluster: options.cluster?.[0] });
    return `${node} is skipped, and put back if work on it had begun.`;
  });
}

function give(
  typed: string,
  options: OrderOptions,
  send: (steer: Steering, run: RunStatus, order: Order) => Promise<string>,
): Promise<ExitCode> {
  return withRun(typed, options, async ({ slipway }, run) => {
    if (!isOver(run)) requireAttended(run);
    const message = await send(slipway.steer, run, orderFor(options));
    show(options, { id: run.id, message }, () => [message]);
    return EXIT.done;
  });
}
