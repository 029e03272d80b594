// The operator's orders. One that makes no sense now is refused with the reason, and leaves no trace in the history.
import type { UpdateDefinition } from '@temporalio/common';
import { ApplicationFailure, setHandler } from '@temporalio/workflow';
import { timestamp } from '../../core/duration.js';
import type { Order, Ticket } from '../../core/run/request.js';
import type { Action } from '../../core/run/state.js';
import {
  abortUpdate,
  approveUpdate,
  type NodeOrder,
  pauseUpdate,
  requeueSignal,
  resumeUpdate,
  retryUpdate,
  skipUpdate,
  withdrawSignal,
} from '../messages.js';
import type { Rollout } from './run.js';

export function acceptOrders(run: Rollout): void {
  const { state } = run;
  const waitingStage = () => state.stages.find((stage) => stage.state === 'awaiting-approval');
  const isFinished = (cluster: string) =>
    state.stages.every((stage) => !stage.clusters.includes(cluster) || stage.outcomes[cluster]);

  const spentTickets = new Set<string>();
  // Set first, so that a withdrawal which has waited for a worker beside its order is seen before it.
  setHandler(withdrawSignal, (id) => void spentTickets.add(id));

  const isVoid = (ticket: Ticket, action: Action) =>
    spentTickets.has(ticket.id) || ticket.action !== action || Date.now() > Date.parse(ticket.notAfter);

  function accept<Given extends Order>(
    update: UpdateDefinition<void, [Given]>,
    objection: (order: Given) => string | false | undefined,
    carryOut: (order: Given) => void,
  ): void {
    const action = update.name as Action;
    const validator = (order: Given) => {
      const isTooLate = state.finishedAt !== undefined || (run.isStopping && action !== 'abort');
      const why =
        (order.ticket && isVoid(order.ticket, action) && 'the order has lapsed. Give it again') ||
        (isTooLate && `it is ${state.state}. See slipway status ${state.id}`) ||
        objection(order);
      if (why) throw ApplicationFailure.nonRetryable(`Cannot ${action} ${state.id}: ${why}.`, 'Usage');
    };
    const handler = (order: Given) => {
      const { cluster, node } = order as Partial<NodeOrder>;
      // Nothing here can vouch for a name, whatever the caller says.
      const by = { name: order.by.name, authenticated: false };
      if (order.ticket) spentTickets.add(order.ticket.id);
      carryOut({ ...order, by });
      run.note({ action, by, reason: order.reason, cluster, node });
    };
    setHandler(update, handler, { validator });
  }

  accept(
    pauseUpdate,
    () => state.pause && 'it is already paused',
    (order) => run.pause(signed('Paused', order)),
  );
  accept(
    resumeUpdate,
    () => !state.pause && `it is not paused${waitingStage() ? ', but waits for slipway approve' : ''}`,
    (order) => {
      run.resume(order.rebaseline ?? false);
      run.publisher.emit('run.resumed', `${state.id}: ${signed('Resumed', order)}`);
    },
  );
  accept(
    approveUpdate,
    ({ stage }) => {
      const waiting = waitingStage();
      if (!waiting) return `no stage waits for approval. See slipway status ${state.id}`;
      return stage !== undefined && stage !== waiting.name && `the stage that waits is ${waiting.name}`;
    },
    (order) => {
      const stage = waitingStage()?.name ?? '';
      state.approvals.push({ stage, by: order.by, reason: order.reason, at: timestamp() });
      run.publisher.emit('run.approved', `${state.id}: ${signed(`Stage ${stage} approved`, order)}`);
    },
  );
  accept(
    skipUpdate,
    ({ cluster }) => isFinished(cluster) && `it has no work left in ${cluster}`,
    (order) => run.skip({ cluster: order.cluster, node: order.node, why: signed('Skipped', order) }),
  );
  accept(
    retryUpdate,
    ({ cluster, node }) =>
      !(node && run.isRunning(cluster)) &&
      'it is still going, and only a skipped node of a cluster under way can be retried now',
    ({ cluster, node }) => run.tell(cluster, requeueSignal, node),
  );
  accept(
    abortUpdate,
    () => false,
    (order) => run.stop('abort', signed('Aborted', order)),
  );
}

function signed(what: string, { by, reason }: Order): string {
  return `${what} by ${by.name}${reason ? `: ${reason}` : ''}.`;
}
