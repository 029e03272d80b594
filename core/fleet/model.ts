// A fleet file after validation: defaults filled in, policies merged, durations in milliseconds. The schemas say what
// each key means.
import type * as z from 'zod';
import type { endpoint, gate, hook, receiver, silencing } from './schema/checks.js';
import type { FleetFile } from './schema/file.js';
import type { memoryGuard } from './schema/memory-guard.js';
import type { Policy } from './schema/policy.js';
import type { freeze, window } from './schema/time.js';

export type { ProviderSettings } from './kinds.js';
export type { Policy };

export interface Fleet extends Omit<FleetFile, 'version' | 'policy' | 'clusters' | 'stages' | 'freezes'> {
  clusters: Record<string, Cluster>;
  stages: Stage[];
  /** Where its file lies, if it was read from one. */
  folder?: string;
  /** What is wrong with its file, a line each. Such a fleet starts no run. */
  problems?: string;
  /** The file was read only in part, which is enough to stop work and to undo it. */
  isPartial?: boolean;
  /** The part that was not read may name further clusters. */
  mayLackClusters?: boolean;
}

/** Its windows and freezes include those that its stage and the fleet give it. */
export interface Cluster extends Omit<FleetFile['clusters'][string], 'policy'> {
  name: string;
  /** The fleet's policy, overridden by the stage's and then by the cluster's own. */
  policy: Policy;
  /** The file does not say reliably when it is open, so it is closed. */
  isCalendarUnknown?: boolean;
  /** Keys that could not be read, and for which a default would act on something else. */
  unread?: string[];
}

export interface Stage extends Omit<FleetFile['stages'][number], 'policy' | 'windows' | 'freezes' | 'canary'> {
  /** With `canaryPercent`, the least that it comes to. */
  canary: number;
  canaryPercent?: number;
}

export type Schedule = FleetFile['schedules'][number];
export type Remedy = Policy['drain']['remedies'][number];
export type Endpoint = z.output<typeof endpoint>;
export type Hook = z.output<typeof hook>;
export type Gate = z.output<typeof gate>;
export type Receiver = z.output<typeof receiver>;
export type Silencing = z.output<typeof silencing>;
export type MaintenanceWindow = z.output<typeof window>;
export type Weekday = MaintenanceWindow['days'][number];
export type Freeze = z.output<typeof freeze>;
export type { Selection } from '../selection.js';
export type MemoryGuard = z.output<typeof memoryGuard>;
