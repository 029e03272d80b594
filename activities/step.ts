import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration, MINUTE, type Millis, SECOND, timestamp } from '../core/duration.js';
import { messageOf, PermanentError } from '../core/errors.js';
import type { Owner } from '../core/mark.js';
import type { NodeRecord } from '../core/run/node.js';
import type { Wait } from '../core/run/request.js';
import { neverAborted } from '../core/signals.js';
import { hasCode } from '../kubernetes/api/errors.js';
import type { ChangeSource } from '../kubernetes/api/mirror.js';

/** What a step gets from whoever runs it: an activity, or `slipway recover` with no Temporal at all. */
export interface Step {
  signal: AbortSignal;
  report(wait: Wait | undefined): void;
  /** The last record of this owner's workflow, if that is known to have ended. */
  findEnded(owner: Pick<Owner, 'id' | 'workflowId'>): Promise<{ record?: NodeRecord } | undefined>;
}

export interface WaitOptions {
  deadline: number | (() => number);
  /** Look again as soon as any of these changes. */
  sources?: ChangeSource[];
  /** Brings what `look` reads up to date. The wait ends, either way, only on a look that comes after it. */
  refresh?: () => Promise<void>;
  /** The pause between other looks. By default it grows with the wait, so that a short wait ends promptly. */
  poll?: Millis;
  /** When the wait should end. It looks then, and the pause starts to grow anew. */
  expectedAt?: number;
  /** What the operator can do about it. */
  next: string;
}

export class TimedOutError extends PermanentError {
  /** What it was still waiting for. */
  readonly pending: string;

  constructor(pending: string, waited: Millis, next: string) {
    super(`Gave up after ${formatDuration(waited)} waiting for ${pending}. ${next}`);
    this.pending = pending;
  }
}

/** For `catch`, where a wait may simply end. */
export function unlessTimedOut(error: unknown): undefined {
  if (!(error instanceof TimedOutError)) throw error;
  return undefined;
}

/** A step outside any workflow. */
export function plainStep(report: Step['report'] = () => {}): Step {
  return { signal: neverAborted(), report, findEnded: async () => undefined };
}

export function isPermanent(error: unknown): boolean {
  return error instanceof PermanentError || hasCode(error, 400, 403, 422);
}

/**
 * Waits until `look` has nothing more to wait for. `look` says what is pending, in words that follow "waiting for".
 * A passing error only lengthens the wait: it never counts as done.
 */
export async function waitFor(
  step: Step,
  options: WaitOptions,
  look: () => Promise<string | undefined>,
): Promise<void> {
  const { sources = [], refresh } = options;
  const deadlineNow = () => (typeof options.deadline === 'number' ? options.deadline : options.deadline());
  const describe = (error: unknown) => describeSetback(error, step.signal);
  const since = Date.now();
  for (;;) {
    // Subscribed before the look, so that a change during it is not missed.
    const change = nextChange(sources, step.signal);
    try {
      let pending = await look().catch(describe);
      if (refresh && (pending === undefined || Date.now() >= deadlineNow()))
        pending = await refresh().then(look).catch(describe);
      if (pending === undefined) return step.report(undefined);
      const deadline = deadlineNow();
      if (Date.now() >= deadline) throw new TimedOutError(pending, Date.now() - since, options.next);
      const until = Number.isFinite(deadline) ? timestamp(deadline) : undefined;
      step.report({ on: pending, since: timestamp(since), until, next: options.next });
      await change.within(
        Math.min(options.poll ?? pauseAt(Date.now(), since, options.expectedAt), deadline - Date.now()),
      );
    } finally {
      change.forget();
    }
    // Changes come in bursts; one look serves them all.
    await sleep(5, undefined, { signal: step.signal });
  }
}

/** Waits out a time that no API can shorten. `check` may end it by throwing. */
export function waitOut(step: Step, end: number, on: string, check?: () => Promise<void>): Promise<void> {
  const options = { deadline: () => (Date.now() < end ? end : Infinity), next: 'Nothing; it ends by itself.' };
  return waitFor(step, options, async () => {
    await check?.();
    return Date.now() < end ? on : undefined;
  });
}

/**
 * Records the intent to do something that may happen only once, then does it. Neither part can be cancelled, and a lost
 * reply to `record` is settled by asking again, since an intent without its call would stall the node until a time-out.
 * `record` says whether the stored intent is this attempt's own.
 */
export async function atMostOnce(
  step: Step,
  record: () => Promise<boolean>,
  act: (step: Step) => Promise<void>,
): Promise<void> {
  step.signal.throwIfAborted();
  if (await insist(step, record)) await act(uncancellable(step));
}

/** For a write that only this attempt can make, since it holds something that no retry would know. */
export async function insist<T>(step: Step, write: () => Promise<T>): Promise<T> {
  let result!: T;
  await waitFor(uncancellable(step), { deadline: Date.now() + 2 * MINUTE, next: 'Check the API server.' }, async () => {
    result = await write();
    return undefined;
  });
  return result;
}

export function pauseAt(now: number, since: number, expectedAt: number = Infinity): Millis {
  const grown = (from: number) => Math.min(5 * SECOND, 100 + (now - from) / 25);
  return now < expectedAt ? Math.min(grown(since), expectedAt - now) : grown(Math.max(since, expectedAt));
}

function uncancellable(step: Step): Step {
  return { ...step, signal: neverAborted() };
}

function describeSetback(error: unknown, signal: AbortSignal): string {
  signal.throwIfAborted();
  if (isPermanent(error)) throw error;
  return `an answer (${messageOf(error)})`;
}

function nextChange(sources: ChangeSource[], signal: AbortSignal) {
  let wake = () => {};
  const changed = new Promise<void>((resolve) => {
    wake = resolve;
  });
  const subscriptions = sources.map((source) => source.subscribe(wake));
  signal.addEventListener('abort', wake);
  let timer: NodeJS.Timeout | undefined;
  return {
    within(limit: Millis): Promise<void> {
      timer = setTimeout(wake, limit);
      return changed;
    },
    forget(): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', wake);
      for (const unsubscribe of subscriptions) unsubscribe();
    },
  };
}
