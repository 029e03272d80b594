import fc from 'fast-check';
import { expect, it } from 'vitest';
import { admit } from '../../../core/calendar/index.js';
import { MINUTE } from '../../../core/duration.js';
import { parseFleet } from '../../../core/fleet/parse.js';
import { convertKured } from '../../../core/kured/convert.js';
import { kuredFile } from '../../../core/kured/file.js';
import { HIDDEN } from '../../../core/kured/flags.js';
import { REGISTRY } from '../../../providers/registry.js';

/** Through the file and back, as a user gets it. */
function migrate(line: string | string[], { variables = {}, nodes = [], ...more }: Record<string, unknown> = {}) {
  const words = typeof line === 'string' ? ['/usr/bin/kured', ...line.split(' ')] : line;
  const kured = { words, variables: new Map(Object.entries(variables)), mounts: [], secrets: [], pod: {}, ...more };
  const conversion = convertKured(kured, nodes, 'no');
  const text = kuredFile([{ name: 'no', context: 'a: #b', stage: 'prod', conversion }], 'pod', 'schema.json');
  const { clusters, schedules, gates, stages } = parseFleet(Buffer.from(text), 'slipway.yaml', REGISTRY);
  const unmatched = conversion.unmatched.map(({ setting }) => setting);
  const said = text + JSON.stringify(conversion);
  return { ...clusters.no, schedule: schedules[0], gate: Object.values(gates)[0], stages, unmatched, said };
}

it("carries kured's defaults over, with no approval in a schedule's way", () => {
  expect(
    migrate('--ds-name=kured --metrics-port 8080 --force-reboot=false --drain-delay=0s --drain-timeout=0'),
  ).toMatchObject({
    provider: { type: 'pod' },
    windows: [],
    policy: { maxUnavailable: 1, reboot: { required: { file: '/var/run/reboot-required' } } },
    schedule: { cron: '0 * * * *', clusters: ['no'], select: { rebootRequired: true } },
    stages: [{ approval: false, soak: 0 }],
    unmatched: [],
  });
});

it.each([
  [
    '--start-time=9am --end-time=05:30pm --reboot-days=mo,TUE,3',
    ['mon,tue,wed 09:00-17:30'],
    '0 9,10,11,12,13,14,15,16,17 * * 1,2,3',
  ],
  ['--start-time 22:30 --end-time 2 --reboot-days sat', ['sat 00:00-02:00', 'sat 22:30-00:00'], '30 0,1,22,23 * * 6'],
  ['--start-time=11pm --end-time=12am --reboot-days=0', ['sun 23:00-00:00'], '0 23 * * 0'],
  ['--start-time=23 --end-time=1 --period=5m', ['sun,mon,tue,wed,thu,fri,sat 23:00-01:00'], '0,15,30,45 0,23 * * *'],
  ['--reboot-days=saturday --reboot-days=su --period=12h0m0s', ['sun,sat 00:00-00:00'], '0 0,12 * * 0,6'],
  ['--start-time=01:00:30 --end-time=03:00:30 --reboot-days=fr --period=48h', ['fri 01:01-03:00'], '1 1 * * 5'],
])('%s', (line, windows, cron) => {
  const found = migrate(line);
  expect(found.windows.map(({ days, start, end }) => `${days} ${start}-${end}`)).toEqual(windows);
  expect(found.schedule.cron).toBe(cron);
});

it('is open exactly when kured is', () => {
  const quarter = fc.integer({ min: 0, max: 95 }).map((index) => index * 15);
  const clock = (minutes: number) => new Date(minutes * MINUTE).toISOString().slice(11, 16);
  const days = fc.uniqueArray(fc.integer({ min: 0, max: 6 }), { minLength: 1 });
  const property = fc.property(days, quarter, quarter, fc.nat(6), quarter, (days, start, end, day, before) => {
    fc.pre(start !== end);
    const { windows } = migrate(`--reboot-days=${days} --start-time=${clock(start)} --end-time=${clock(end)}`);
    const time = before + 5;
    const isKuredOpen = days.includes(day) && (start < end ? start < time && time < end : start < time || time < end);
    const moment = Date.parse('2027-02-28T00:00Z') + (day * 24 * 60 + time) * MINUTE;
    expect(admit({ windows, closures: [] }, moment, 1).kind === 'open').toBe(isKuredOpen);
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
}, 30_000);

it('lets a variable override its flag, or add to its list', () => {
  const variables = {
    KURED_CONCURRENCY: '3',
    KURED_REBOOT_DAYS: 'tue',
    KURED_TIME_ZONE: 'Europe/Zurich',
    KURED_PORT: 'tcp://x',
  };
  const line = '--concurrency=2 --reboot-days=mon --drain-grace-period 90 --drain-timeout=1h0m30s';
  const found = migrate(`${line} --blocking-pod-selector=a=b,c=d --blocking-pod-selector=e`, { variables });
  expect(found).toMatchObject({
    windows: [{ days: ['mon', 'tue'], timezone: 'Europe/Zurich' }],
    policy: { maxUnavailable: 3, drain: { gracePeriod: 90_000, timeout: 3_630_000, waitForPods: ['a=b,c=d', 'e'] } },
    unmatched: [],
  });
});

it.each([
  [['--reboot-sentinel=/sentinel/reboot-needed'], { file: '/var/run/reboot-needed' }],
  [['--reboot-sentinel=/sentinels/x'], { file: '/sentinels/x' }],
  [
    ['--reboot-sentinel-command', `sh -c "! needs-restarting -r" 'a b'\\ c`],
    { command: ['sh', '-c', '! needs-restarting -r', 'a b c'], exitCode: 0 },
  ],
  [['--reboot-sentinel-command=awk {exit} /x'], { command: ['awk', '\\{exit}', '/x'], exitCode: 0 }],
  [['/bin/sh', '-c', 'exec kured \\\n --reboot-sentinel="/a b"'], { file: '/a b' }],
])('finds the sentinel of %j', (words, required) => {
  expect(migrate(words, { mounts: [{ inside: '/sentinel', host: '/var/run' }] }).policy.reboot.required).toEqual(
    required,
  );
});

it.each([
  ['', 'ALERTS'],
  [
    '--alert-firing-only --alert-filter-regexp=^Watch\\w+$',
    'ALERTS{alertstate="firing",alertname!~".*(?:^Watch\\\\w+$).*"}',
  ],
  ['--alert-filter-regexp=A|B --alert-filter-match-only=true', 'ALERTS{alertname=~".*(?:A|B).*"}'],
])('makes a gate of the alerts, with %j', (flags, alerts) => {
  const { gate, policy } = migrate(`--prometheus-url=http://prometheus:9090 ${flags}`);
  expect(gate).toMatchObject({ url: 'http://prometheus:9090', query: `(count(${alerts}) or vector(0)) == bool 0` });
  expect(policy.health.gates).toEqual(['no-alerts']);
});

it('names what has no equal, and repeats no secret', () => {
  const line = '--notify-url=slack://hunter2 --prometheus-url=https://u:hunter2@p --new-token hunter2 --force-reboot';
  const found = migrate(line, { variables: { KURED_SLACK_HOOK_URL: 'https://hunter2' } });
  expect(found.unmatched).toEqual([
    '--prometheus-url',
    '--notify-url',
    '--new-token',
    '--force-reboot',
    '--slack-hook-url',
  ]);
  expect(found.said).not.toContain('hunter2');
  expect(found.gate.urlFromEnv).toBe('PROMETHEUS_URL_NO');
});

it.each([
  `--start-time=${HIDDEN}`,
  '--reboot-days=mon-fri',
  '--end-time=0:00',
  '--time-zone=Mars',
  '--blocking-pod-selector=a=(',
  '--reboot-sentinel=here',
])('schedules nothing where %j cannot be carried over', (flag) => {
  expect(migrate(flag)).toMatchObject({ schedule: undefined, unmatched: [flag.split('=')[0]] });
});

it('keeps the schedule to the nodes that kured runs on', () => {
  const role = 'node-role.kubernetes.io/control-plane';
  const node = (name: string, taint?: string, labels = {}) => ({
    metadata: { name, labels: { 'kubernetes.io/hostname': name, pool: 'a', ...labels } },
    spec: { taints: taint ? [{ key: taint, effect: 'NoSchedule' }] : [] },
  });
  const nodes = [
    node('plain'),
    node('cordoned', 'node.kubernetes.io/unschedulable'),
    node('gpu', 'gpu'),
    node('db', 'db'),
    node('boss', role, { [role]: '' }),
  ];
  const pod = { nodeSelector: { pool: 'a' }, tolerations: [{ key: 'gpu', operator: 'Exists' }] };
  expect(migrate('', { pod, nodes }).schedule.select.selector).toBe(
    `pool=a,!${role},kubernetes.io/hostname notin (db)`,
  );
});
