// Reads the messages of a termination queue, which anybody with access to it may have written.
import { createHash } from 'node:crypto';
import * as z from 'zod';
import { MINUTE, type Millis, SECOND, timestamp } from '../../core/duration.js';
import type { TerminationNotice } from '../../core/termination.js';
import { plainText } from '../../core/text.js';

/** A notice, and when AWS gave it, in epoch milliseconds. */
export interface Announcement {
  notice: TerminationNotice;
  at: number;
  /** Whether a lifecycle hook sent it to its own target, rather than EventBridge, which reports every hook. */
  isFromHook: boolean;
}

const SPOT_NOTICE: Millis = 2 * MINUTE;
/** Often enough for the shortest heartbeat time-out that AWS allows. */
const SAFE_HEARTBEAT: Millis = 10 * SECOND;

const instanceId = z.string().regex(/^i-[0-9a-f]{8,32}$/);
const name = z.string().min(1).max(255);
const code = z.string().regex(/^[\w-]{1,100}$/);
/** ISO 8601, or the HTTP date of a Health event. */
const moment = z
  .string()
  .transform(Date.parse)
  .pipe(z.number().min(0).max(Date.UTC(3000, 0)));

const lifecycleAction = z.object({
  LifecycleTransition: z.literal('autoscaling:EC2_INSTANCE_TERMINATING'),
  AutoScalingGroupName: name,
  LifecycleHookName: name,
  EC2InstanceId: instanceId,
  LifecycleActionToken: z.string().default(''),
});

const aboutInstance = z.object({ 'instance-id': instanceId });
const spotWarning = aboutInstance.extend({ 'instance-action': code.default('terminate') });

const scheduledChange = z.object({
  service: z.literal('EC2'),
  eventTypeCategory: z.literal('scheduledChange'),
  eventTypeCode: code,
  startTime: moment.optional(),
  affectedEntities: z.array(z.object({ entityValue: z.string() })),
});

function event<T>(
  source: string,
  type: string,
  detail: z.ZodType<T>,
  read: (it: T, at: number) => TerminationNotice[],
) {
  return z
    .object({ source: z.literal(source), 'detail-type': z.literal(type), time: moment, detail })
    .transform(({ time, detail }) => ({ at: time, isFromHook: false, notices: read(detail, time) }));
}

const message = z.union([
  lifecycleAction
    .extend({ Time: moment })
    .transform((action) => ({ at: action.Time, isFromHook: true, notices: lifecycle(action) })),
  event('aws.autoscaling', 'EC2 Instance-terminate Lifecycle Action', lifecycleAction, lifecycle),
  event('aws.ec2', 'EC2 Spot Instance Interruption Warning', spotWarning, spot),
  event('aws.ec2', 'EC2 Instance Rebalance Recommendation', aboutInstance, rebalance),
  event('aws.health', 'AWS Health Event', scheduledChange, scheduled),
]);

const snsEnvelope = z.object({ Type: z.literal('Notification'), Message: z.string() });

/** Nothing for junk, test messages and events of other kinds. */
export function readNotices(body: string): Announcement[] {
  const outer = parseJson(body);
  const wrapped = snsEnvelope.safeParse(outer).data?.Message;
  const read = message.safeParse(wrapped === undefined ? outer : parseJson(wrapped)).data;
  return read?.notices.map((notice) => ({ notice, at: read.at, isFromHook: read.isFromHook })) ?? [];
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function lifecycle(action: z.infer<typeof lifecycleAction>): TerminationNotice[] {
  const { AutoScalingGroupName: group, LifecycleHookName: name, EC2InstanceId: instanceId } = action;
  // Copies that come by different routes differ in their times. The token does not, but it must stay out of histories.
  const digest = createHash('sha256').update(`${name}/${action.LifecycleActionToken}`).digest('hex').slice(0, 12);
  const description = `Auto Scaling group ${plainText(group)} is terminating ${instanceId}.`;
  const hook = { group, name, instanceId, heartbeatEvery: SAFE_HEARTBEAT };
  return [{ ...identity('lifecycle', instanceId, digest), hook, description }];
}

function spot(warning: z.infer<typeof spotWarning>, at: number): TerminationNotice[] {
  const { 'instance-id': id, 'instance-action': action } = warning;
  const description = `EC2 will ${action} Spot instance ${id}.`;
  return [{ ...identity('spot', id, timestamp(at)), deadline: timestamp(at + SPOT_NOTICE), description }];
}

function rebalance({ 'instance-id': id }: z.infer<typeof aboutInstance>, at: number): TerminationNotice[] {
  const description = `Spot instance ${id} is at a raised risk of interruption.`;
  return [{ ...identity('rebalance', id, timestamp(at)), description }];
}

function scheduled(change: z.infer<typeof scheduledChange>, at: number): TerminationNotice[] {
  const { eventTypeCode, startTime, affectedEntities } = change;
  const deadline = startTime === undefined ? undefined : timestamp(startTime);
  const instanceIds = affectedEntities.flatMap(({ entityValue }) => instanceId.safeParse(entityValue).data ?? []);
  return [...new Set(instanceIds)].map((id) => ({
    ...identity('scheduled', id, `${eventTypeCode}/${deadline ?? timestamp(at)}`),
    deadline,
    description: `AWS has scheduled ${eventTypeCode} for ${id}.`,
  }));
}

/** `occasion` tells apart two notices of one kind for one instance. */
function identity(kind: TerminationNotice['kind'], instanceId: string, occasion: string) {
  return { id: `${kind}/${instanceId}/${occasion}`, kind, instanceId };
}
