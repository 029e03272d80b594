import { messageOf, UnreachableError, UsageError } from '../core/errors.js';
import { hasCode } from '../kubernetes/api/errors.js';

/** Any error's kind, and its message with the next move. */
export async function explain(error: unknown): Promise<{ kind: 'usage' | 'unreachable' | 'failed'; message: string }> {
  const message = messageOf(error);
  const unreachable = (advice = '') => ({ kind: 'unreachable' as const, message: message + advice });
  if (error instanceof UsageError) return { kind: 'usage', message };
  if (error instanceof UnreachableError) return unreachable();
  if (hasCode(error, 401)) return unreachable(': the cluster rejects these credentials. Log in again.');
  if (hasCode(error, 403)) return unreachable('. Grant that right; slipway doctor lists them all.');
  if (hasCode(error, 429, 500, 502, 503, 504)) return unreachable('. The Kubernetes API is unwell; try again.');
  const { isTemporalAway } = await import('../worker/connection.js');
  if (isTemporalAway(error)) return unreachable(': Temporal does not answer. Runs go on when it is back.');
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  return { kind: 'failed', message: (isBug && error.stack) || message };
}
