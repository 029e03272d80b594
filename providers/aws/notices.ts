// Reads the messages of a termination queue, which anybody with access to it may have written.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { MINUTE, type Millis, SECOND, timestamp } from '../../core/duration.js';
import type { TerminationNotice } from '../../core/termination.js';
import { plainText } from '../../core/text.js';

/** A notice, and when AWS gave it, in epoch milliseconds. */
export interface Announcement {
  notice: TerminationNotice;
  at: number;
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

const spotWarning = z.object({ 'instance-id': instanceId, 'instance-action': code.default('terminate') });

const scheduledChange = z.object({
  service: z.literal('EC2'),
  eventTypeCategory: z.literal('scheduledChange'),
  eventTypeCode: code,
  startTime: moment.optional(),
  affectedEntities: z.array(z.object({ entityValue: z.string() })),
});

function event<Detail extends z.ZodType>(source: string, type: string, detail: Detail) {
  return z.object({ source: z.literal(source), 'detail-type': z.literal(type), time: moment, detail });
}

const message = z.union([
  lifecycleAction.extend({ Time: moment }).transform((action) => [lifecycle(action, action.Time)]),
  event('aws.autoscaling', 'EC2 Instance-terminate Lifecycle Action', lifecycleAction).transform(({ detail, time }) => [
    lifecycle(detail, time),
  ]),
  event('aws.ec2', 'EC2 Spot Instance Interruption Warning', spotWarning).transform(({ detail, time }) => [
    spot(detail, time),
  ]),
  event('aws.ec2', 'EC2 Instance Rebalance Recommendation', z.object({ 'instance-id': instanceId })).transform(
    ({ detail, time }) => [rebalance(detail['instance-id'], time)],
  ),
  event('aws.health', 'AWS Health Event', scheduledChange).transform(({ detail, time }) => scheduled(detail, time)),
]);

const snsEnvelope = z.object({ Type: z.literal('Notification'), Message: z.string() });

/** Nothing for junk, test messages and events of other kinds. */
export function readNotices(body: string): Announcement[] {
  const outer = parseJson(body);
  const wrapped = snsEnvelope.safeParse(outer).data?.Message;
  return message.safeParse(wrapped === undefined ? outer : parseJson(wrapped)).data ?? [];
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function lifecycle(action: z.infer<typeof lifecycleAction>, at: number): Announcement {
  const { AutoScalingGroupName: group, LifecycleHookName: name, EC2InstanceId: instanceId } = action;
  // Copies that come by different routes differ in their times. The token does not, but it must stay out of histories.
  const digest = createHash('sha256').update(`${name}/${action.LifecycleActionToken}`).digest('hex').slice(0, 12);
  const notice: TerminationNotice = {
    id: `lifecycle/${instanceId}/${digest}`,
    kind: 'lifecycle',
    instanceId,
    hook: { group, name, instanceId, heartbeatEvery: SAFE_HEARTBEAT },
    description: `Auto Scaling group ${plainText(group)} is terminating ${instanceId}.`,
  };
  return { notice, at };
}

function spot(
  { 'instance-id': instanceId, 'instance-action': action }: z.infer<typeof spotWarning>,
  at: number,
): Announcement {
  const notice: TerminationNotice = {
    id: `spot/${instanceId}/${timestamp(at)}`,
    kind: 'spot',
    instanceId,
    deadline: timestamp(at + SPOT_NOTICE),
    description: `EC2 will ${action} Spot instance ${instanceId}.`,
  };
  return { notice, at };
}

function rebalance(instanceId: string, at: number): Announcement {
  const description = `Spot instance ${instanceId} is at a raised risk of interruption.`;
  return { notice: { id: `rebalance/${instanceId}/${timestamp(at)}`, kind: 'rebalance', instanceId, description }, at };
}

function scheduled(change: z.infer<typeof scheduledChange>, at: number): Announcement[] {
  const { eventTypeCode, startTime, affectedEntities } = change;
  const deadline = startTime === undefined ? undefined : timestamp(startTime);
  const instanceIds = affectedEntities.flatMap(({ entityValue }) => instanceId.safeParse(entityValue).data ?? []);
  return [...new Set(instanceIds)].map((id) => {
    const notice: TerminationNotice = {
      id: `scheduled/${id}/${eventTypeCode}/${deadline ?? timestamp(at)}`,
      kind: 'scheduled',
      instanceId: id,
      deadline,
      description: `AWS has scheduled ${eventTypeCode} for ${id}.`,
    };
    return { notice, at };
  });
}
