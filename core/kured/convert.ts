// One kured, as the parts of a fleet file that behave the same.
import { posix } from 'node:path';
import { zoneNamed } from '../calendar/zone.js';
import { HOUR } from '../duration.js';
import { messageOf } from '../errors.js';
import { escapePlaceholders } from '../fleet/placeholders.js';
import { sentinel } from '../fleet/schema/node-pods.js';
import { refuse } from '../fleet/schema/values.js';
import type { Node, PodSpec } from '../objects/kinds.js';
import { parseSelector } from '../objects/selectors.js';
import { flagsOf, HIDDEN, type Launch, splitWords } from './flags.js';
import { selectorFor } from './reach.js';
import { cronFor, EVERY_DAY, MIDNIGHT, readDays, readDuration, readTime, windowsFor, writeDuration } from './times.js';
import { adviceOn } from './unmatched.js';

export interface Kured extends Launch {
  pod: PodSpec;
  /** The host's folders, by where the container sees them. */
  mounts: { inside: string; host: string }[];
  /** The Secrets that it takes every variable from, whose keys are therefore unknown. */
  secrets: string[];
}

/** It never holds the setting's value, which may be a secret. */
export interface Unmatched {
  setting: string;
  why: string;
}

/** As they are written in the file. */
export interface Conversion {
  windows: object[];
  policy: object;
  gate?: object;
  /** There is none where a setting that holds reboots back could not be carried over. */
  schedule?: { cron: string; timezone: string; select: object };
  unmatched: Unmatched[];
}

export function convertKured(kured: Kured, nodes: Node[], cluster: string): Conversion {
  const settings = new Settings(flagsOf(kured));
  const days = settings.read('reboot-days', (_, all) => readDays(all.join())) ?? EVERY_DAY;
  const start = settings.read('start-time', (time) => readTime(time, 'start')) ?? 0;
  const end = settings.read('end-time', (time) => endAfter(start, time)) ?? MIDNIGHT;
  const timezone = settings.read('time-zone', readZone) ?? 'UTC';
  const windows = settings.isWhole ? windowsFor(days, { start, end }, timezone) : [];
  const cron = cronFor(days, { start, end }, settings.read('period', readDuration) ?? HOUR);
  const gate = gateFor(settings, cluster);
  const policy = {
    maxUnavailable: settings.read('concurrency', (text) => Math.max(1, readInteger(text))) ?? 1,
    drain: drainFor(settings),
    reboot: { required: sentinelFor(settings, kured) },
    health: gate && { gates: [gateName(cluster)] },
  };
  const select = { rebootRequired: true, selector: settings.attempt('affinity', () => selectorFor(kured.pod, nodes)) };
  const unread = kured.secrets.map((name) => ({
    setting: 'envFrom',
    why: `Secret ${name} was not read. If it sets more than a URL for notices, carry that over yourself.`,
  }));
  const schedule = settings.isWhole ? { cron, timezone, select } : undefined;
  return { windows, policy, gate, schedule, unmatched: [...settings.unmatched(), ...unread] };
}

export function gateName(cluster: string): string {
  return `${cluster.slice(-56).replace(/^\W+/, '')}-alerts`;
}

/** Hands each setting out once, and keeps account of those that nobody could use. */
class Settings {
  isWhole = true;
  readonly #left: Map<string, string[]>;
  readonly #notes: Unmatched[] = [];

  constructor(flags: Map<string, string[]>) {
    this.#left = flags;
  }

  take(name: string): string[] {
    const values = this.#left.get(name) ?? [];
    this.#left.delete(name);
    return values.filter((value) => value !== '');
  }

  read<T>(name: string, parse: (value: string, all: string[]) => T): T | undefined {
    const values = this.take(name);
    return this.attempt(`--${name}`, () => {
      if (values.join().includes(HIDDEN)) refuse('its value comes from a Secret, or from elsewhere that was not read.');
      return values[0] === undefined ? undefined : parse(values[0], values);
    });
  }

  attempt<T>(setting: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.isWhole = false;
      this.note(
        setting,
        `It was not carried over: ${messageOf(error)} So the cluster has no schedule; add both yourself.`,
      );
      return undefined;
    }
  }

  note(setting: string, why: string): void {
    this.#notes.push({ setting, why });
  }

  unmatched(): Unmatched[] {
    const left = [...this.#left].map(([name, values]) => ({
      setting: `--${name}`,
      why: adviceOn(name, values.join()),
    }));
    return [...this.#notes, ...left.filter((each): each is Unmatched => each.why !== undefined)];
  }
}

function drainFor(settings: Settings): object | undefined {
  const timeout = settings.read('drain-timeout', readDuration);
  const grace = settings.read('drain-grace-period', readInteger) ?? -1;
  const waitForPods = settings.read('blocking-pod-selector', (_, all) => all.filter(parseSelector));
  const drain = {
    timeout: timeout ? writeDuration(timeout) : undefined,
    gracePeriod: grace >= 0 ? `${grace}s` : undefined,
    waitForPods,
  };
  return Object.values(drain).some(Boolean) ? drain : undefined;
}

function sentinelFor(settings: Settings, { mounts }: Kured): object {
  const valid = (written: object) =>
    sentinel.safeParse(written).success ? written : refuse('policy.reboot.required does not take it.');
  const command = settings.read('reboot-sentinel-command', (line) => ({
    ...valid({ command: splitWords(line).map(escapePlaceholders) }),
    exitCode: 0,
  }));
  // kured looks inside its container, where the Helm chart mounts the host's /var/run at /sentinel.
  const file = settings.read('reboot-sentinel', (written) => {
    const path = posix.normalize(written);
    const [mount] = mounts
      .filter(({ inside }) => !posix.relative(inside, path).startsWith('..'))
      .sort((a, b) => b.inside.length - a.inside.length);
    return valid({ file: mount ? posix.join(mount.host, posix.relative(mount.inside, path)) : path });
  });
  return command ?? file ?? { file: '/var/run/reboot-required' };
}

function gateFor(settings: Settings, cluster: string): object | undefined {
  const [url] = settings.take('prometheus-url');
  const filter = settings.read('alert-filter-regexp', String);
  const isMatchOnly = settings.read('alert-filter-match-only', readSwitch);
  const isFiringOnly = settings.read('alert-firing-only', readSwitch);
  if (url === undefined) return undefined;
  // kured's pattern may match anywhere in a name, and PromQL's must match all of it.
  const byName = filter && `alertname${isMatchOnly ? '=~' : '!~'}${JSON.stringify(`.*(?:${filter}).*`)}`;
  const matchers = [isFiringOnly && 'alertstate="firing"', byName].filter(Boolean).join(',');
  const query = `(count(ALERTS${matchers && `{${matchers}}`}) or vector(0)) == bool 0`;
  const isPlain = /^https?:\/\/[^@?#\0]+$/i.test(url) && URL.canParse(url);
  const variable = `PROMETHEUS_URL_${cluster.toUpperCase().replace(/\W/g, '_')}`;
  if (!isPlain)
    settings.note('--prometheus-url', `It may hold a secret, and was not copied. Set ${variable} on the worker.`);
  return { type: 'prometheus', ...(isPlain ? { url } : { urlFromEnv: variable }), query };
}

function endAfter(start: number, written: string): number {
  const end = readTime(written, 'end');
  return end === start ? refuse('the window ends when it starts.') : end;
}

function readZone(name: string): string {
  return zoneNamed(name) ?? refuse('it is not an IANA time zone.');
}

function readInteger(text: string): number {
  return /^[+-]?\d{1,7}$/.test(text) ? Number(text) : refuse('it is not a whole number.');
}

function readSwitch(text: string): boolean {
  return /^(1|t|true)$/i.test(text) || (!/^(0|f|false)$/i.test(text) && refuse('it is neither true nor false.'));
}
