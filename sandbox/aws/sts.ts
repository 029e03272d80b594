import { HOUR, timestamp } from '../../core/duration.js';
import { ACCOUNT_ID, type Handlers } from './wire.js';

/** The key that an assumed role signs with, by which the record of calls tells it from the worker's own. */
export const ROLE_KEY_ID = 'sandbox-role';

export function stsHandlers(): Handlers {
  return {
    GetCallerIdentity: ({ accessKeyId }) => ({
      Account: ACCOUNT_ID,
      Arn: `arn:aws:iam::${ACCOUNT_ID}:user/${accessKeyId}`,
    }),
    AssumeRole: () => ({
      Credentials: {
        AccessKeyId: ROLE_KEY_ID,
        SecretAccessKey: 'sandbox',
        SessionToken: 'sandbox',
        Expiration: timestamp(Date.now() + HOUR),
      },
    }),
  };
}
