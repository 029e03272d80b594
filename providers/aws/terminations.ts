import type { Message } from '@aws-sdk/client-sqs';
import { MINUTE, type Millis, SECOND, timestamp } from '../../core/duration.js';
import { PermanentError, UsageError } from '../../core/errors.js';
import { neverAborted } from '../../core/signals.js';
import type { TerminationHook, TerminationNotice } from '../../core/termination.js';
import type { Delivery, TerminationQueue } from '../provider.js';
import { Account } from './api/account.js';
import type { AwsApi, Tuning } from './api/api.js';
import { hasCode, ignoring } from './api/errors.js';
import type { AwsSettings } from './descriptor.js';
import { type Announcement, readNotices } from './notices.js';
import { instanceIdIn } from './placement.js';

const LONG_POLL: Millis = 20 * SECOND;
/** Short, so that most of a Spot notice is left when a worker dies holding it. */
const VISIBILITY_TIMEOUT: Millis = 30 * SECOND;
const SLOWEST_HEARTBEAT: Millis = 5 * MINUTE;
/** Auto Scaling has no code of its own for an action, a hook or a group that does not exist. */
const HOOK_OVER = 'ValidationError';

export function terminationQueue(
  settings: AwsSettings,
  env: NodeJS.ProcessEnv = process.env,
  tuning?: Partial<Tuning>,
): TerminationQueue {
  const QueueUrl = settings.terminationQueue;
  if (!QueueUrl) throw new UsageError('The cluster has no provider.terminationQueue. Set it in the fleet file.');
  const account = new Account(settings, env, tuning);
  const sqs = queueApi(account, QueueUrl);
  const autoScaling = account.in(settings.region ?? sqs.region);

  async function deliver({ Body = '', ReceiptHandle }: Message, signal: AbortSignal): Promise<Delivery[]> {
    const notices = await Promise.all(readNotices(Body).map((it) => withHookTimes(autoScaling, it, signal)));
    const unacknowledged = new Set(notices.length > 0 ? notices : [undefined]);
    return [...unacknowledged].map((notice) => ({
      notice,
      async acknowledge() {
        unacknowledged.delete(notice);
        if (unacknowledged.size === 0)
          await sqs.write('sqs', 'deleteMessage', { QueueUrl, ReceiptHandle }, neverAborted());
      },
    }));
  }

  return {
    instanceIdOf: (node) => instanceIdIn(node.spec.providerID),

    async receive(signal) {
      const messages = await poll(sqs, QueueUrl, signal);
      return (await Promise.all(messages.map((message) => deliver(message, signal)))).flat();
    },

    async heartbeat(hook, signal = neverAborted()) {
      const answer = await autoScaling
        .write('autoscaling', 'recordLifecycleActionHeartbeat', toAction(hook), signal)
        .catch(ignoring(HOOK_OVER));
      return answer ? 'waiting' : 'over';
    },

    async complete(hook, signal = neverAborted()) {
      // ABANDON would terminate too, but without running the group's other hooks.
      const request = { ...toAction(hook), LifecycleActionResult: 'CONTINUE' };
      await autoScaling.write('autoscaling', 'completeLifecycleAction', request, signal).catch(ignoring(HOOK_OVER));
    },
  };
}

/** A queue answers only in its own region, which its URL names. */
export function queueApi(account: Account, url: string): AwsApi {
  return account.in(/^https:\/\/[^/]*?\b([a-z]+(?:-[a-z]+)+-\d+)\./.exec(url)?.[1] ?? account.settings.region);
}

async function poll(sqs: AwsApi, url: string, signal: AbortSignal): Promise<Message[]> {
  const request = {
    QueueUrl: url,
    MaxNumberOfMessages: 10,
    WaitTimeSeconds: LONG_POLL / SECOND,
    VisibilityTimeout: VISIBILITY_TIMEOUT / SECOND,
  };
  try {
    return (await sqs.read('sqs', 'receiveMessage', request, signal)).Messages ?? [];
  } catch (error) {
    if (!hasCode(error, 'QueueDoesNotExist')) throw error;
    throw new PermanentError(
      `The queue ${url} does not exist, or is closed to the worker. Check provider.terminationQueue.`,
    );
  }
}

/** A notice is worth more than its deadline, so it goes on without one if the hook cannot be read. */
async function withHookTimes(
  api: AwsApi,
  { notice, at }: Announcement,
  signal: AbortSignal,
): Promise<TerminationNotice> {
  const { hook } = notice;
  if (!hook) return notice;
  const request = { AutoScalingGroupName: hook.group, LifecycleHookNames: [hook.name] };
  const answer = await api.read('autoscaling', 'describeLifecycleHooks', request, signal).catch(() => undefined);
  signal.throwIfAborted();
  const { GlobalTimeout, HeartbeatTimeout } = answer?.LifecycleHooks?.[0] ?? {};
  if (!GlobalTimeout || !HeartbeatTimeout) {
    return { ...notice, description: `${notice.description} Its hook's time-out could not be read.` };
  }
  const heartbeatEvery = Math.min(Math.floor((HeartbeatTimeout * SECOND) / 3), SLOWEST_HEARTBEAT);
  return { ...notice, deadline: timestamp(at + GlobalTimeout * SECOND), hook: { ...hook, heartbeatEvery } };
}

function toAction({ group, name, instanceId }: TerminationHook) {
  return { AutoScalingGroupName: group, LifecycleHookName: name, InstanceId: instanceId };
}
