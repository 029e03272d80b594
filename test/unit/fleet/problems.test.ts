import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../../core/errors.js';
import { MAX_FLEET_BYTES, parseFleet } from '../../../core/fleet/parse.js';
import { REGISTRY } from '../../../providers/registry.js';

const ACME = readFileSync(new URL('acme.yaml', import.meta.url), 'utf8');

function problemsIn(text: string | Buffer): string {
  try {
    parseFleet(Buffer.from(text), 'f.yaml', REGISTRY);
    return '';
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
}

const cluster = (body: string) => `version: 1\nname: f\nclusters:\n  a: ${body}\n`;
const top = (lines: string) => cluster('{}') + lines;
const policy = (body: string) => top(`policy: {${body}}`);
const reboot = (command: string) => cluster(`{provider: {type: command, reboot: ${command}}}`);
const window = (keys: string) => cluster(`{windows: [{<<: {start: 1:00, end: 2:00, timezone: UTC}, ${keys}}]}`);
const freeze = (keys: string) => cluster(`{freezes: [{through: 2027-03-01, timezone: UTC, ${keys}}]}`);
const schedule = (keys: string) => top(`schedules: [{<<: {name: s, cron: "@daily", timezone: UTC}, ${keys}}]`);

test('every problem gets a line with its place, its key, its cause and a suggestion', () => {
  const text = cluster('\n    contxt: x\n    windows:\n      - {start: "22:00", timezone: Europe/Zürich}');
  expect(problemsIn(text).split('\n')).toEqual([
    'f.yaml:5:5  clusters.a.contxt: unknown key. Did you mean "context"?',
    'f.yaml:7:9  clusters.a.windows[0].end: this key is required.',
    'f.yaml:7:36  clusters.a.windows[0].timezone: "Europe/Zürich" is not a time zone. Did you mean "Europe/Zurich"?',
  ]);
});

test('a problem that came through an anchor is placed where it was typed', () => {
  expect(problemsIn(`x-base: &base\n  ledgerNamespace: Ops\n${cluster('{<<: *base}')}`)).toBe(
    'f.yaml:2:20  clusters.a.ledgerNamespace: "Ops" is not the name of a namespace.',
  );
});

test.each<[string | Buffer, string]>([
  ['', 'the file is empty'],
  ['# nothing\n---\n', 'the file is empty'],
  ['- a', 'expected a map, found a list'],
  [top('---\nname: g'), 'f.yaml:5:1  a second YAML document'],
  [top('name: g'), 'f.yaml:5:1  the key "name" appears twice'],
  [top('policy:\n\taction: hold'), 'a tab indents this line'],
  [top('').replace(': 1', ':\u00A01'), 'no-break space'],
  [`\`\`\`yaml\n${top('```')}`, 'Markdown fence'],
  ['// fleet\n{"version": 1}', 'starts with "#"'],
  [top('').replace('name: f', 'name f'), 'f.yaml:2:1  expected "key: value"'],
  [top('policy: *base'), 'names no anchor'],
  [top('x-a: &a [*a]'), 'names no anchor'],
  [top('policy: {<<: [a]}'), 'merges maps only'],
  [top('x-a: !secret b'), 'tag is not supported'],
  [top('__proto__: {}'), 'cannot be a key'],
  [Buffer.from(top('# Zürich'), 'latin1'), 'f.yaml:5:4  this is not UTF-8'],
  [top('').replace('version: 1', 'version: 2'), 'reads version 1, not "2"'],
  [top('').replace('name: f', 'name: a/b'), '"a/b" cannot be a name'],
  [top('').replace('  a:', '  a b:'), 'f.yaml:4:3  clusters.a b: "a b" cannot be a name'],
  ['version: 1\nname: f\nclusters:', 'has no cluster'],
  [cluster('{context: }'), 'context: there is no value'],
  [cluster('{provider: aws}'), 'provider: expected a map'],
  [cluster('{provider: {}}'), 'provider.type: this key is required. Choose from: aws, azure, command, pod, module.'],
  [cluster('{provider: {type: AWS}}'), 'Did you mean "aws"?'],
  [cluster('{provider: {type: aws, region: eu-west-1a}}'), 'not an AWS region'],
  [cluster('{provider: {type: azure, cloud: AzureUSGoverment}}'), 'Did you mean "AzureUSGovernment"?'],
  [cluster('{provider: {type: azure, cloud: {authority: "https://a"}}}'), 'cloud.resourceManager: this key is'],
  [cluster('{provider: {type: azure, cloud: {authority: "http://a", resourceManager: "https://b"}}}'), 'plain https'],
  [cluster('{provider: {type: pod}, policy: {drain: {remedies: [add-node]}}}'), 'pod provider cannot add a node'],
  [`${reboot('[x], addNode: [y]')}policy: {drain: {remedies: [add-node]}}`, 'needs both addNode and removeNode'],
  [cluster('{memoryGuard: {availableBelow: 500m}}'), 'not an amount of memory'],
  [cluster('{memoryGuard: {liftAbove: 5%}}'), 'liftAbove: it must be higher'],
  [cluster('{memoryGuard: {selector: "a in b"}}'), 'not a label selector'],
  [reboot('ssh host reboot'), 'a command is a list of arguments'],
  [reboot('[ssh host reboot]'), 'the program alone'],
  [reboot('[]'), 'names no program'],
  [reboot('["{node}"]'), 'cannot hold a placeholder'],
  [reboot('[x, {node}]'), 'reboot[1]: expected text. Quote this argument'],
  [reboot('[x, "{providerID}"]'), 'Did you mean "{providerId}"?'],
  [reboot('[x, "{{node}}"]'), 'write this placeholder as {node}'],
  [top('gates: {g: {type: command, command: [x, "{node}"]}}'), '{node} is not a placeholder here'],
  [top('hooks: {h: {type: http}}'), 'exactly one of url and urlFromEnv'],
  [top('hooks: {h: {type: prometheus}}'), 'Choose from: command, http, node.'],
  [policy('maxUnavailable: 0'), 'not a budget'],
  [policy('maxUnavailable: 101%'), 'not a budget'],
  [policy('oneZoneAtATime: maybe'), 'neither true nor false'],
  [policy('drain: {timeout: 15}'), 'Add a unit, as in 15s or 15m'],
  [policy('drain: {timeout: 0s}'), 'cannot be zero'],
  [policy('notice: 400d'), 'more than a year'],
  [policy('drain: {remedies: [add-nodes]}'), 'Did you mean "add-node"?'],
  [policy('drain: {remedies: [add-node, add-node]}'), 'listed twice'],
  [policy('drain: {waitForPdbs: [primary]}'), 'not namespace/name'],
  [policy('reboot: {expectKernel: "<6"}'), 'not a kernel version'],
  [policy('health: {gates: [constructor]}'), '"constructor" is not among the file\'s top-level gates'],
  [`${policy('hooks: {afterReboot: [pach]}')}\nhooks: {patch: {type: command, command: [x]}}`, 'mean "patch"?'],
  [window('days: [fryday]'), 'Did you mean "friday"?'],
  [window('days: []'), 'the list is empty'],
  [window('weeks: [6]'), 'not a week of the month'],
  [window('start: "24:00"'), 'Start at "00:00" on the next day'],
  [window('end: 10pm'), 'Use the 24-hour clock'],
  [window('timezone: BST'), 'not a time zone'],
  [window('timezone: "+01:00"'), 'not a time zone'],
  [window('timezone: new york'), 'Did you mean "America/New_York"?'],
  [freeze('from: 01/02/2027'), 'Write it as YYYY-MM-DD'],
  [freeze('from: 2027-02-29'), 'not in the calendar'],
  [freeze('from: 2027-12-20'), 'ends before it starts'],
  [top('stages: [{name: s, clusters: [a, b]}]'), 'stages[0].clusters[1]: "b" is not among'],
  [top('stages: [{name: s, clusters: [a]}, {name: t, clusters: [a]}]'), 'stages[1].clusters[0]: "a" is in a stage'],
  [top('  b:\nstages: [{name: s, clusters: [a]}]'), 'f.yaml:5:3  clusters.b: it is in no stage'],
  [top('  b:\nstages: [{name: s, clusters: [a]}, {name: s, clusters: [b]}]'), 'name of an earlier stage'],
  [top('schedules: [{name: s, cron: "@daily"}]'), 'timezone: this key is required'],
  [schedule('clusters: [b]'), 'schedules[0].clusters[0]: "b" is not among'],
  [schedule('cron: "0 9 * *"'), 'expected five fields'],
  [schedule('cron: "0 24 * * *"'), '"24" is not valid as the hour'],
  [schedule('cron: "0 0 9 * * 1"'), '"1" is not valid as the year'],
  [schedule('cron: "0 9 L * *"'), 'day of the month'],
  [schedule('cron: "0 9 * * sat-sun"'), 'day of the week'],
  [schedule('cron: "*/0 9 * * *"'), 'minute'],
  [schedule('cron: "0 9 * * 2#2"'), 'starts a comment'],
  [schedule('cron: "0 9 30 feb *"'), 'never fire'],
  [schedule('cron: "TZ=UTC 0 9 * * *"'), 'belongs in the timezone key'],
  [schedule('cron: "@every 1h/2h"'), 'shorter than the interval'],
  [schedule('cron: "@reboot"'), 'is unknown'],
])('%j is refused with one line: %s', (text, cause) => {
  const problems = problemsIn(text);
  expect(problems).toContain(cause);
  expect(problems).toMatch(/^f\.yaml:\d+:\d+ {2}.+$/);
});

test.each(['*/15 9-17 1,15 jan-June MO-fri', '0 9 29 2 7 2028', '30 0 9 * * * *', '@every 12h/1h', '@daily # note'])(
  'the cron expression %s is accepted',
  (cron) => expect(problemsIn(schedule(`cron: "${cron}"`))).toBe(''),
);

test('braces that belong to other programs are no placeholders', () => {
  expect(problemsIn(reboot(`[x, '\${HOME}', '%{http_code}', '{{end}}', '{.items}', '{"a":1}', '\\{print}']`))).toBe('');
});

test.each([
  reboot('ipmitool -P hunter2'),
  reboot('[ipmitool -P hunter2]'),
  reboot('[x, "hunter2 {nod}"]'),
  reboot('[x, "hunter2" y]'),
  top('notifications: [{type: slack, url: "https://me:hunter2@x"}]'),
  top('notifications: [{type: slack, url: "x/hunter2"}]'),
  top('notifications: [{type: slack, urlFromEnv: "https://x/hunter2"}]'),
  top('notifications: [{type: slack, url: "https://x", token: hunter2}]'),
])('the problem in %j does not show the secret', (text) => {
  expect(problemsIn(text)).toMatch(/^f\.yaml:/);
  expect(problemsIn(text)).not.toContain('hunter2');
});

test('absurd sizes, nesting and aliases are refused', () => {
  const levels = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [${`*a${n}, `.repeat(9)}]`);
  expect(problemsIn(top(`x-0: &a0 x\n${levels.join('\n')}`))).toMatch(/^.*aliases expand.*$/);
  expect(problemsIn(top('#'.repeat(MAX_FLEET_BYTES)))).toContain('larger than 1 MiB');
  expect(problemsIn(top(`x-a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`))).toContain('nested too deeply');
  expect(problemsIn('['.repeat(MAX_FLEET_BYTES))).toContain('over 100,000 lines and items');
  expect(problemsIn(policy(`notice: ${'1'.repeat(500_000)}`))).toContain('too long');
  const keys = Array.from({ length: 200 }, (_, n) => `k${n}: 1`);
  expect(problemsIn(top(keys.join('\n')))).toMatch(/and 150 more$/);
});

test('whatever slips of the hand a file has, it loads or is refused line by line', () => {
  const typed = fc.constantFrom('', ...'{}[]:,-#&*!|>"\' \n\t0x%?');
  const slips = fc.array(fc.tuple(fc.nat(ACME.length), fc.nat(12), typed), { minLength: 1, maxLength: 3 });
  const property = fc.property(slips, (edits) => {
    const text = edits.reduce((all, [at, lost, added]) => all.slice(0, at) + added + all.slice(at + lost), ACME);
    expect(problemsIn(text)).toMatch(/^(f\.yaml:\d+:\d+ {2}\S.*\n?)*$/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
