// No harm under faults. By itself: npx tsx bench/faults.ts [--size 500] [--seed 1] [--focus REGEX] [--seconds N]
import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { type Millis, SECOND } from '../core/duration.js';
import type { NodeRecord } from '../core/run/node.js';
import { startCluster } from '../sandbox/cluster.js';
import type { Plot } from './faults/mischief.js';
import { type Findings, runWithFaults } from './faults/trial.js';
import { type Figure, progress, report, seconds } from './support/report.js';
import { scoped } from './support/scope.js';

const PROGRESS_EVERY = 20_000;
/** These say nothing of how often a maintenance succeeds. */
const UNTRIED = ['aborted', 'held back', 'already done', 'reset or terminated'];

/** `size` is the number of maintenances that get as far as their reboot. */
export async function run({ size = 500, seed = 1, ...more }: Partial<Plot & { limit: Millis }> = {}): Promise<void> {
  const keepIn = await mkdtemp(join(tmpdir(), 'slipway-faults-'));
  progress(`the journal and the evidence go to ${keepIn}`);
  const findings = await scoped(async (defer) => {
    const cluster = await startCluster({ name: 'faults' });
    defer(cluster.stop);
    const rebooted = () => cluster.machines.list().flatMap(({ reboots }) => reboots).length;
    const ticker = setInterval(() => progress(`${rebooted()} of ${size} rebooted`), PROGRESS_EVERY);
    defer(() => clearInterval(ticker));
    return runWithFaults(cluster, { size, seed, keepIn, ...more });
  });
  const faults = Object.entries(findings.faults).map(([what, count]) => ({ what, value: `${count}` }));
  report(`Faults, seed ${seed}, in ${seconds(findings.took)}`, [...work(findings), ...faults, ...harm(findings)]);
  for (const line of particulars(findings)) console.log(`  - ${line}`);
}

function outcomeOf({ outcome, message, reasons }: NodeRecord): string {
  if (message?.startsWith('Not done again')) return 'already done';
  return reasons[0]?.code === 'held-back' ? 'held back' : (outcome ?? 'reset or terminated');
}

function work(findings: Findings): Figure[] {
  const { maintenances, reboots, wentAhead, runs, overlapping, retries, releases, recoveries } = findings;
  const outcomes = maintenances.map(outcomeOf);
  const count = (outcome: string) => outcomes.filter((other) => other === outcome).length;
  const share = count('done') / outcomes.filter((outcome) => !UNTRIED.includes(outcome)).length;
  const byOutcome = [...new Set(outcomes)].sort().map((outcome) => `${count(outcome)} ${outcome}`);
  return [
    { what: 'maintenances', value: `${outcomes.length} (${byOutcome.join(', ')}), with ${reboots} reboots` },
    {
      what: 'done, of those that nobody stopped',
      value: `${(100 * share).toFixed(1)}%`,
      target: { text: 'at least 95%', isMet: share >= 0.95 },
    },
    {
      what: 'left the balancer ahead of their turn',
      value: `${wentAhead}`,
      target: { text: 'some', isMet: wentAhead > 0 },
    },
    { what: 'runs', value: `${runs}, of which ${overlapping} began beside another` },
    { what: 'nodes retried, released', value: `${retries.length}, ${releases}` },
    { what: 'nodes recovered', value: `${recoveries}` },
  ];
}

function harm({ violations, traffic, unended, crashes }: Findings): Figure[] {
  const none = (what: string, count: number, of = '') => ({
    what,
    value: `${count}${of}`,
    target: { text: 'none', isMet: count === 0 },
  });
  return [
    none('violations', violations.length),
    none('untrue reports', violations.filter(({ promise }) => promise === 'true reports').length),
    none('second reboots', violations.filter(({ promise }) => promise === 'at most one reboot').length),
    none('failed requests', traffic.counts.failed, ` of ${traffic.counts.sent}`),
    none('runs that did not end', unended.length),
    none('workers that crashed', crashes.length),
  ];
}

function particulars({ violations, traffic, maintenances, pauses, unended, crashes }: Findings): string[] {
  const time = (at?: number) => (at ? `${new Date(at).toISOString()} ` : '');
  return [
    ...violations.map(({ promise, node, what, at }) => `${time(at)}${promise}: ${node} ${what}`),
    ...traffic.failures.map(({ at, cause }) => `${time(at)}a request failed: ${cause}`),
    ...maintenances
      .filter((record) => !['done', ...UNTRIED].includes(outcomeOf(record)))
      .map(
        ({ run, node, outcome, message, steps }) =>
          `${run} ${node}: ${outcome ?? steps.at(-1)?.name}. ${message ?? ''}`,
      ),
    ...pauses.map((why) => `a run waited for ${why}`),
    ...unended.map((run) => `${run} did not end`),
    ...crashes.map((words) => `a worker ended with ${words}`),
  ];
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({ options: { size: text, seed: text, focus: text, seconds: text } });
  const whole = (name: 'size' | 'seed' | 'seconds', fallback: number) => {
    if (!/^\d+$/.test(values[name] ?? '0')) throw new Error(`--${name} takes a whole number.`);
    return Number(values[name] ?? fallback);
  };
  const focus = values.focus === undefined ? undefined : new RegExp(values.focus);
  await run({ size: whole('size', 500), seed: whole('seed', 1), focus, limit: whole('seconds', Infinity) * SECOND });
}
