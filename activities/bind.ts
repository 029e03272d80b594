// Turns plain functions into Temporal activities: heartbeats, cancellation, and which errors are worth a retry.

import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { SECOND, timestamp } from '../core/duration.js';
import { messageOf, RefusedError, UnreachableError, UsageError } from '../core/errors.js';
import { clip, DETAILS_BYTES } from '../core/run/limits.js';
import { STATUS_MEMO } from '../core/run/names.js';
import { NodeGoneError, type NodeRecord, StandDownError } from '../core/run/node.js';
import type { Wait } from '../core/run/request.js';
import { shared } from '../core/signals.js';
import { isPermanent, type Step } from './step.js';

/** Cancellation reaches an activity only in the answer to a heartbeat. */
const HEARTBEAT_EVERY = SECOND;

const waits = new WeakMap<Context, Wait | undefined>();

/** What a running activity last said that it waits for. */
export function waitOf(context: Context): Wait | undefined {
  return waits.get(context);
}

export async function asActivity<T>(work: (step: Step) => Promise<T>): Promise<T> {
  const context = Context.current();
  const heartbeats = setInterval(() => {
    const wait = waitOf(context);
    context.heartbeat(wait && { ...wait, seenAt: timestamp() });
  }, HEARTBEAT_EVERY);
  try {
    return await work({
      signal: shared(context.cancellationSignal),
      report: (wait) => void waits.set(context, wait),
      findEnded: async ({ workflowId, id }) => {
        // One that this server does not know may be running on another.
        const execution = await context.client.workflow
          .getHandle(workflowId, id)
          .describe()
          .catch(() => undefined);
        if (!execution || execution.status.name === 'RUNNING') return undefined;
        return { record: execution.memo?.[STATUS_MEMO] as NodeRecord | undefined };
      },
    });
  } catch (error) {
    context.cancellationSignal.throwIfAborted();
    throw toFailure(error);
  } finally {
    clearInterval(heartbeats);
  }
}

/** Only the message crosses into the history. A cause may hold a request, and with it a credential. */
function toFailure(error: unknown): ApplicationFailure {
  const message = clip(messageOf(error), DETAILS_BYTES);
  if (error instanceof StandDownError) return expected(message, 'StandDown', [error.reason]);
  if (error instanceof NodeGoneError) return expected(message, 'NodeGone');
  if (error instanceof UnreachableError) return ApplicationFailure.retryable(message, 'Unreachable');
  if (error instanceof UsageError) return ApplicationFailure.nonRetryable(message, 'Usage');
  const nonRetryable = isPermanent(error) || (error instanceof RefusedError && !error.transient);
  const nextRetryDelay = error instanceof RefusedError ? error.retryAfter : undefined;
  return ApplicationFailure.create({
    message,
    nonRetryable,
    nextRetryDelay,
    type: nonRetryable ? 'Permanent' : 'Transient',
  });
}

/** An ending that the workflow plans for, which Temporal neither logs nor counts as a failure. */
function expected(message: string, type: string, ...details: unknown[]): ApplicationFailure {
  return ApplicationFailure.create({ message, type, details, nonRetryable: true, category: 'BENIGN' });
}
