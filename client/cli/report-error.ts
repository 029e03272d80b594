import { messageOf, UnreachableError, UsageError } from '../../core/errors.js';
import { hasCode } from '../../kubernetes/api/errors.js';
import { EXIT, type ExitCode } from './exit.js';
import { note } from './output.js';

export async function reportError(error: unknown): Promise<ExitCode> {
  const [code, advice] = await classify(error);
  note(...`${messageOf(error)}${advice ?? ''}`.split('\n'));
  if (error instanceof TypeError || error instanceof ReferenceError) note(...(error.stack ?? '').split('\n'));
  return code;
}

async function classify(error: unknown): Promise<[ExitCode, string?]> {
  if (error instanceof UsageError) return [EXIT.usage];
  if (error instanceof UnreachableError) return [EXIT.unreachable];
  if (hasCode(error, 401)) return [EXIT.unreachable, ': the cluster rejects these credentials. Log in again.'];
  if (hasCode(error, 403)) return [EXIT.unreachable, '. Grant that right; slipway doctor lists them all.'];
  if (hasCode(error, 429, 500, 502, 503, 504)) return [EXIT.unreachable, '. The Kubernetes API is unwell; try again.'];
  const { isTemporalAway } = await import('../../worker/connection.js');
  return isTemporalAway(error)
    ? [EXIT.unreachable, ': Temporal does not answer. Runs go on when it is back.']
    : [EXIT.failed];
}
