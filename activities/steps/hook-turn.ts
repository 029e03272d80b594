// A hook outlives the attempt that began it, and no other begins on the node while it may still be running.

import { randomUUID } from 'node:crypto';
import { Context } from '@temporalio/activity';
import { type Millis, SECOND, timestamp } from '../../core/duration.js';
import { messageOf, PermanentError } from '../../core/errors.js';
import { type Mark, peekMark } from '../../core/mark.js';
import type { NodeJob } from '../../core/run/node.js';
import { neverAborted, untilAborted } from '../../core/signals.js';
import type { Kube } from '../../kubernetes/kube.js';
import { editNode, editOwned, readNode, readOwned, unlessGone } from '../../kubernetes/marks.js';
import { isStillRunning, traceOf } from '../../providers/command/trace.js';
import { insist, type Step, waitFor } from '../step.js';

type Turn = NonNullable<Mark['hook']>;
/** `onStart` takes the ID of a process that does the work. It returns the output that is to be kept. */
type Work = (signal: AbortSignal, onStart: (pid: number) => void) => Promise<string | undefined>;

export interface HookTerms {
  name: string;
  timeout: Millis;
  /** It finds and follows an earlier run of itself, so nothing need wait for one. */
  isAdoptable?: boolean;
}

/** The time that a hook gets to stop, and its worker to say so. */
const TIME_TO_STOP = 5 * SECOND;

const running = new Map<string, { result: ReturnType<Work>; stop: AbortController; since: number }>();

/**
 * Temporal gives an attempt up after ten seconds without a heartbeat, which must not kill a package upgrade. So the hook
 * goes on, and the next attempt joins it or, on another worker, reads how it ended from the mark.
 */
export async function inItsTurn(link: Kube, step: Step, job: NodeJob, terms: HookTerms, work: Work): ReturnType<Work> {
  const context = Context.current();
  const key = `${job.owner.id}/${context.info.activityId}`;
  if (!running.has(key)) {
    await awaitHook(link, step, job);
    const { hook } = (await readOwned(link, job)).mark;
    if (hook?.key === key && hook.ended === 'succeeded') return;
    if (hook?.key === key && hook.ended === 'failed') throw new PermanentError(hook.failure);
    step.signal.throwIfAborted();
  }
  const { result, stop, since } = running.get(key) ?? begin(link, step, job, { ...terms, key }, work);
  step.report({ on: `hook ${terms.name}`, since: timestamp(since), until: timestamp(since + terms.timeout) });
  return untilAborted(result, step.signal).catch(async (error) => {
    const { notFound, timedOut } = context.cancellationDetails ?? {};
    if (!step.signal.aborted || notFound || timedOut) throw error;
    stop.abort(step.signal.reason);
    return result;
  });
}

/** Waits while a hook that an earlier attempt began may be running. */
export async function awaitHook(link: Kube, step: Step, job: NodeJob): Promise<void> {
  let deadline = Date.now() + job.policy.restore.timeout;
  const next = 'It ends by itself. If it outlasts its time-out, end its process on the worker that began it.';
  await waitFor(step, { deadline: () => deadline, next }, async () => {
    const node = await readNode(link.api, job).catch(unlessGone(job.node));
    const hook = node && peekMark(node)?.hook;
    if (!hook || hook.ended) return undefined;
    deadline = link.clock.local(hook.until) + TIME_TO_STOP;
    const isRunning = (await isStillRunning(hook.process)) ?? Date.now() < deadline - TIME_TO_STOP;
    return isRunning || running.has(hook.key) ? `hook ${hook.name}, which an earlier attempt began, to end` : undefined;
  });
}

function begin(link: Kube, step: Step, job: NodeJob, terms: HookTerms & { key: string }, work: Work) {
  const { key, name, timeout, isAdoptable } = terms;
  const by = randomUUID();
  const stop = new AbortController();
  const amend = (change: Partial<Turn>) =>
    insist({ ...step, signal: neverAborted(), report() {} }, () =>
      editNode(link, job, ({ mark }) => {
        if (mark?.hook?.by === by) Object.assign(mark.hook, change);
      }),
    ).catch(() => {});

  const run = async () => {
    const until = timestamp(link.clock.now() + (isAdoptable ? 0 : timeout + TIME_TO_STOP));
    await insist(step, () =>
      editOwned(link, job, ({ mark }) => {
        mark.hook = { key, name, until, by };
      }),
    );
    let traced: Promise<unknown> | undefined;
    const onStart = (pid: number) => {
      traced = traceOf(pid).then((process) => process && amend({ process }));
    };
    let output: string | undefined;
    try {
      output = await work(stop.signal, onStart).finally(() => traced);
    } catch (error) {
      await amend(
        error instanceof PermanentError ? { ended: 'failed', failure: messageOf(error) } : { ended: 'stopped' },
      );
      throw error;
    }
    await amend({ ended: 'succeeded' });
    return output;
  };
  const entry = { result: run().finally(() => running.delete(key)), stop, since: Date.now() };
  running.set(key, entry);
  return entry;
}
