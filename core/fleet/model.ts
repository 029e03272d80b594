// A fleet file after validation: defaults filled in, policies merged, durations in milliseconds.
import type { Millis } from '../duration.js';

export interface Fleet {
  name: string;
  clusters: Record<string, Cluster>;
  stages: Stage[];
  hooks: Record<string, Hook>;
  gates: Record<string, Gate>;
  schedules: Schedule[];
  notifications: Notification[];
}

export interface Cluster {
  name: string;
  context?: string;
  /** Absolute; the file may give it relative to itself. */
  kubeconfig?: string;
  /** With none, each node's provider ID chooses. */
  provider?: ProviderSettings;
  ledgerNamespace: string;
  /** The fleet's policy, overridden by the stage's and then by the cluster's own. */
  policy: Policy;
  windows: MaintenanceWindow[];
  freezes: Freeze[];
  inventory?: { interval: Millis };
  memoryGuard?: MemoryGuard;
}

export interface Stage {
  name: string;
  clusters: string[];
  /** How many nodes of each cluster go first, one at a time. */
  canary: number;
  soak: Millis;
  approval: boolean;
}

export type Remedy = 'add-replica' | 'add-node' | 'accept-downtime';

export interface Policy {
  action: 'reboot' | 'hold';
  maxUnavailable: number | `${number}%`;
  /** How long to wait when nodes that nobody is working on fill the budget. */
  budgetTimeout: Millis;
  oneZoneAtATime: boolean;
  /** How long one node is expected to take. With none, the planner's estimate counts. */
  nodeDuration?: Millis;
  /** How long before its first node a rollout is announced on a cluster. */
  notice: Millis;
  drain: {
    timeout: Millis;
    remedies: Remedy[];
    /** Whether pods that no controller would recreate may be lost. */
    allowUnmanagedPods: boolean;
    /** `namespace/name` of PDBs that open by themselves once the node is cordoned; `*` matches any text. */
    waitForPdbs: string[];
    volumeTimeout: Millis;
  };
  loadBalancers: {
    /** The wait where no API can tell when a node has drained. */
    wait: Millis;
    /** How long past its own drain delay a balancer may take. */
    timeout: Millis;
  };
  reboot: { timeout: Millis; expectKernel?: string };
  restore: { timeout: Millis };
  hooks: { beforeReboot: string[]; afterReboot: string[] };
  health: {
    /** Names of the fleet's gates, which run beside the built-in ones. */
    gates: string[];
    interval: Millis;
    /** How long a gate may fail before the run pauses. */
    grace: Millis;
  };
}

export type ProviderSettings = AwsSettings | AzureSettings | CommandSettings | PodSettings;

export interface AwsSettings {
  type: 'aws';
  region?: string;
  roleArn?: string;
  terminationQueue?: string;
}

export interface AzureSettings {
  type: 'azure';
  /** A cloud's name in any usual spelling, or the endpoints of a custom one. */
  cloud?: string | { resourceManager: string; authority: string; audience?: string };
}

export interface CommandSettings {
  type: 'command';
  reboot: string[];
  addNode?: string[];
  removeNode?: string[];
  timeout: Millis;
}

export interface PodSettings {
  type: 'pod';
  image: string;
  namespace: string;
}

/** A URL that is written out, or is a secret in the worker's environment. Exactly one of the two is set. */
export interface Endpoint {
  url?: string;
  urlFromEnv?: string;
  /** The variable that holds a bearer token. */
  tokenFromEnv?: string;
}

export type Hook = { timeout: Millis } & ({ type: 'command'; command: string[] } | ({ type: 'http' } & Endpoint));

export type Gate = Hook | ({ type: 'prometheus'; query: string; timeout: Millis } & Endpoint);

export type Notification = { type: 'webhook' | 'slack' } & Endpoint;

export type Weekday = 'mon' | 'tue' | 'wed' | 'thu' | 'fri' | 'sat' | 'sun';

export interface MaintenanceWindow {
  days: Weekday[];
  /** Which of those days in each month, such as 2 for the second Tuesday. With none, every week. */
  weeks?: (1 | 2 | 3 | 4 | 5 | 'last')[];
  /** `HH:MM`. An end at or before the start lies on the next day. */
  start: string;
  end: string;
  timezone: string;
}

export interface Freeze {
  /** `YYYY-MM-DD`; both dates are included. */
  from: string;
  through: string;
  timezone: string;
  reason?: string;
}

/** Which nodes a run is for. A node must meet every condition that is set. */
export interface Selection {
  nodes?: string[];
  /** A label selector, as kubectl takes it. */
  selector?: string;
  uptimeOver?: Millis;
  kernelOlderThan?: string;
  /** A label, annotation or condition by which a node asks for a reboot. */
  needsReboot?: string;
}

export interface Schedule {
  name: string;
  cron: string;
  timezone: string;
  /** With none, the whole fleet. */
  clusters?: string[];
  select: Selection;
}

export interface MemoryGuard {
  interval: Millis;
  selector: string;
  /** A quantity such as `500Mi`, or a percentage. */
  availableBelow: string;
  /** The same, and higher. With none, one and a half times `availableBelow`. */
  liftAbove?: string;
  samples: number;
  maxEvictionsPerHour: number;
  observeOnly: boolean;
}
