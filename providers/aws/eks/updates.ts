// One update of a managed node group. Its token makes a repeat harmless, and the list of updates finds a lost reply.
import { createHash } from 'node:crypto';
import type { Update } from '@aws-sdk/client-eks';
import * as z from 'zod';
import { plainText, shorten } from '../../../core/text.js';
import type { UpgradeState } from '../../../core/upgrade/pool.js';
import type { Account } from '../api/account.js';
import type { AwsApi } from '../api/api.js';
import { listed } from '../api/errors.js';

const CHANGE = z.union([
  z.object({ version: z.string(), releaseVersion: z.string() }),
  z.object({ launchTemplate: z.object({ id: z.string(), version: z.string() }) }),
]);
const GROUP = z.object({ clusterName: z.string(), nodegroupName: z.string() });
const REQUEST = z.object({ region: z.string().optional(), group: GROUP, change: CHANGE, earlier: z.array(z.string()) });

export type Change = z.infer<typeof CHANGE>;
type Group = z.infer<typeof GROUP>;

export async function requestFor(api: AwsApi, group: Group, change: Change, signal: AbortSignal): Promise<string> {
  const earlier = await updatesOf(api, group, signal);
  return JSON.stringify({ region: api.region, group, change, earlier } satisfies z.infer<typeof REQUEST>);
}

export async function startUpdate(account: Account, stored: string, signal: AbortSignal): Promise<string | undefined> {
  const { region, group, change } = REQUEST.parse(JSON.parse(stored));
  // The same change from the same history is the same request, whichever worker sends it. After a failed update it is a new one.
  const clientRequestToken = createHash('sha256').update(stored).digest('hex');
  const input = { ...group, ...change, force: false, clientRequestToken };
  return (await account.in(region).once('eks', 'updateNodegroupVersion', input, signal)).update?.id;
}

export async function progressOf(
  account: Account,
  stored: string,
  operation: string | undefined,
  signal: AbortSignal,
): Promise<UpgradeState> {
  const { region, group, earlier } = REQUEST.parse(JSON.parse(stored));
  const api = account.in(region);
  const ids = operation ? [operation] : (await updatesOf(api, group, signal)).filter((id) => !earlier.includes(id));
  for (const updateId of ids) {
    const input = { name: group.clusterName, nodegroupName: group.nodegroupName, updateId };
    const { update } = await api.read('eks', 'describeUpdate', input, signal);
    if (!update) throw new Error('AWS sent no update. Check the network path to AWS.');
    if (operation || update.type === 'VersionUpdate') return stateOf(update);
  }
  return { state: 'absent' };
}

async function updatesOf(api: AwsApi, { clusterName: name, nodegroupName }: Group, signal: AbortSignal) {
  const pages = await api.pages('eks', 'listUpdates', { name, nodegroupName }, signal);
  return pages.flatMap(({ updateIds }) => listed(updateIds, 'updates')).sort();
}

function stateOf({ status, errors = [] }: Update): UpgradeState {
  if (status === 'Successful') return { state: 'done' };
  if (status !== 'Failed' && status !== 'Cancelled') return { state: 'working' };
  const causes = errors.map(({ errorCode, errorMessage, resourceIds = [] }) =>
    [`${errorCode}: ${errorMessage}`, ...resourceIds].join(', '),
  );
  return { state: 'failed', why: `${shorten(plainText(causes.join('; ') || status), 600).replace(/\.$/, '')}.` };
}
