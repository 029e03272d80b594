import { formatDuration, SECOND } from '../../core/duration.js';
import { messageOf, UnreachableError, UsageError } from '../../core/errors.js';
import { untilAborted } from '../../core/signals.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import type { Finding as ProviderFinding } from '../../providers/provider.js';

export interface Finding extends ProviderFinding {
  /** The kind of a failure, where it has an exit code of its own. */
  cause?: 'setting' | 'unreachable';
}

const CHECK_TIMEOUT = 30 * SECOND;

export function ok(check: string, message: string): Finding {
  return { check, status: 'ok', message };
}

export function warning(check: string, message: string, fix: string): Finding {
  return { check, status: 'warning', message, fix };
}

/** Runs one check. Its error or its silence becomes a finding, so that it cannot hide the others. */
export async function attempt(
  check: string,
  fix: string,
  run: (signal: AbortSignal) => Promise<Finding | Finding[]>,
): Promise<Finding[]> {
  const signal = AbortSignal.timeout(CHECK_TIMEOUT);
  try {
    return [await untilAborted(run(signal), signal)].flat();
  } catch (error) {
    const silence = new UnreachableError(`There was no answer within ${formatDuration(CHECK_TIMEOUT)}.`);
    return [failure(check, fix, signal.aborted ? silence : error)];
  }
}

export function failure(check: string, fix: string, error: unknown): Finding {
  const common = { check, status: 'failed', message: messageOf(error), fix } as const;
  if (error instanceof UsageError) return { ...withOwnFix(common), cause: 'setting' };
  if (hasCode(error, 403)) return { ...common, fix: 'Grant the missing rights, then run slipway doctor again.' };
  if (hasCode(error, 401))
    return { ...common, cause: 'unreachable', fix: 'The credentials are rejected. Log in again.' };
  const isAway = error instanceof UnreachableError || hasCode(error, 429, 500, 502, 503, 504);
  return isAway ? { ...withOwnFix(common), cause: 'unreachable' } : common;
}

/** Slipway's own errors end with the next move, which fits better than a check's general advice. */
function withOwnFix(finding: Finding): Finding {
  const [, message, fix] = /^(.+\.) ([A-Z].+\.)$/.exec(finding.message) ?? [];
  return message && fix ? { ...finding, message, fix } : finding;
}
