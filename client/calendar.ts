// `calendar push`, for a program that has neither the fleet file nor the credentials.
import type { Client } from '@temporalio/client';
import * as z from 'zod';
import type { PushedCalendar } from '../activities/upgrade/calendar.js';
import { messageOf } from '../core/errors.js';
import { section, someOf, text } from '../core/fleet/schema/values.js';
import { ask } from './questions.js';
import { requireValid } from './request.js';

export interface PushOptions {
  /** With none, the whole fleet. */
  clusters?: string[];
  /** Only says what would change. */
  dryRun?: boolean;
}

export interface CalendarPush {
  /** In stage order. One that could not be asked has a `problem`, and no schedules. */
  clusters: (PushedCalendar & { problem?: string })[];
}

const pushOptions = section({ clusters: someOf(text).optional(), dryRun: z.boolean().optional() });

export async function askToPush(client: Client, fleet: string, options: PushOptions): Promise<CalendarPush> {
  const { clusters, dryRun } = requireValid(pushOptions, options, (path) => ['pushCalendar', ...path].join('.'));
  const stages = await ask(client, { fleet }, 'listStages', { kind: 'rollout', clusters });
  const pushes = stages
    .flatMap((stage) => stage.clusters)
    .map((cluster) => ask(client, { fleet, cluster }, 'pushCalendar', { dryRun }).catch(problemOf(cluster)));
  return { clusters: await Promise.all(pushes) };
}

export function problemOf(name: string): (error: unknown) => CalendarPush['clusters'][number] {
  return (error) => ({ name, schedules: [], problem: messageOf(error) });
}
