import type { Millis } from './duration.js';

/** A failure that trying again cannot mend. Its message names the cause and the next move. */
export class PermanentError extends Error {}

/** Bad usage or bad configuration, found before anything was touched. */
export class UsageError extends PermanentError {}

/** A cluster or Temporal did not answer. */
export class UnreachableError extends Error {}

/** An hour, in milliseconds. */
const LONGEST_RETRY_DELAY = 3_600_000;

/** The other side definitely did not act on a request that must happen at most once, so it may be sent again. */
export class RefusedError extends Error {
  /** Whether the same request may pass later, as after throttling. */
  readonly transient: boolean;
  /** How long the other side has asked us to wait before that. */
  readonly retryAfter?: Millis;

  constructor(message: string, options: { transient: boolean; retryAfter?: Millis; cause?: unknown }) {
    super(message, options);
    this.transient = options.transient;
    this.retryAfter = options.retryAfter && Math.min(options.retryAfter, LONGEST_RETRY_DELAY);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
