import { expect, test } from 'vitest';
import { DAY } from '../../../core/duration.js';
import { compareKernels, kernelMatches } from '../../../core/kernel.js';
import { TEMPORARY_ANNOTATION } from '../../../core/objects/nodes.js';
import { type Facts, judgeBy, needsFact, type Selection, selection as schema } from '../../../core/selection.js';
import { node, type Traits } from '../../support/objects.js';

const UPTIMES = { old: 40 * DAY, fresh: DAY, win: 9 * DAY };
const facts: Facts = {
  uptime: async ({ metadata: { name } }) =>
    name in UPTIMES ? { atLeast: UPTIMES[name] } : { atLeast: DAY, unknown: 'no answer.' },
};
const NODES = [
  node('old', { labels: { pool: 'web' }, kernelVersion: '5.15.0-1057-azure' }),
  node('fresh', { labels: { pool: 'web' }, kernelVersion: '6.8.0-1015-azure' }),
  node('win', { kernelVersion: '10.0.20348.2700' }),
  node('silent'),
  node('spare', { labels: { pool: 'web' }, annotations: { [TEMPORARY_ANNOTATION]: 'old' } }),
];

test.each<[Selection, string[], string[]]>([
  [{}, ['old', 'fresh', 'win', 'silent'], []],
  [{ nodes: [] }, [], []],
  [{ nodes: ['win', 'absent', 'spare'] }, ['win'], []],
  [{ selector: 'pool=web' }, ['old', 'fresh'], []],
  [{ uptimeOver: 7 * DAY }, ['old', 'win'], ['silent']],
  [{ uptimeOver: DAY / 2 }, ['old', 'fresh', 'win', 'silent'], []],
  [{ uptimeOver: 7 * DAY, kernelOlderThan: '6.8' }, ['old'], ['win', 'silent']],
  [{ uptimeOver: 30 * DAY, kernelOlderThan: '6.8' }, ['old'], ['silent']],
  [{ uptimeOver: 7 * DAY, selector: 'pool' }, ['old'], []],
  [{ kernelOlderThan: '6.8' }, ['old'], ['win', 'silent']],
  [{ kernelOlderThan: '10.0.20348.3000' }, ['win'], ['old', 'fresh', 'silent']],
])('%j makes %j due, and cannot judge %j', async (selection, due, unknown) => {
  const verdicts = await Promise.all(NODES.map(judgeBy(selection, facts)));
  const names = NODES.map(({ metadata }) => metadata.name);
  expect(names.filter((_, index) => verdicts[index] === true)).toEqual(due);
  expect(names.filter((_, index) => typeof verdicts[index] === 'object')).toEqual(unknown);
});

test.each<[string, Traits, 'due' | 'fine' | 'unknown']>([
  ['reboot', { labels: { reboot: '' } }, 'due'],
  ['reboot', { annotations: { reboot: '2027-01-01' } }, 'due'],
  ['reboot', { labels: { reboot: 'False' } }, 'fine'],
  ['constructor', { labels: {} }, 'fine'],
  ['reboot=kernel', { labels: { reboot: 'kernel' } }, 'due'],
  ['reboot=kernel', { labels: { reboot: 'libc' } }, 'fine'],
  ['patched=false', { labels: { patched: 'false' } }, 'due'],
  ['Reboot', { conditions: [{ type: 'Reboot', status: 'True' }] }, 'due'],
  ['Reboot=True', { conditions: [{ type: 'Reboot', status: 'True' }] }, 'due'],
  ['Reboot', { conditions: [{ type: 'Reboot', status: 'False' }] }, 'fine'],
  ['Reboot', { conditions: [{ type: 'Reboot', status: 'Unknown' }] }, 'unknown'],
])('by the signal %s, a node with %j is %s', async (needsReboot, traits, verdict) => {
  const expected = { due: true, fine: false, unknown: { why: expect.stringContaining('cannot be judged') } };
  expect(await judgeBy({ needsReboot }, facts)(node('a', traits))).toEqual(expected[verdict]);
});

test('a fact is read only for nodes that nothing else rules out, and a failed reading settles nothing', async () => {
  const asked: string[] = [];
  const uptime = async ({ metadata }) => Promise.reject(new Error(`Reading ${asked.push(metadata.name)} failed.`));
  const [old, ...others] = await Promise.all(NODES.map(judgeBy({ uptimeOver: DAY, nodes: ['old'] }, { uptime })));

  expect(asked).toEqual(['old']);
  expect(old).toEqual({ why: 'It cannot be judged. Reading 1 failed.' });
  expect(others).toEqual([false, false, false, false]);
  expect([needsFact({ uptimeOver: DAY }, 'uptime'), needsFact({ nodes: ['old'] }, 'uptime')]).toEqual([true, false]);
});

test.each([
  [{ selector: 'a in b' }, false],
  [{ selector: ' ' }, false],
  [{ kernelOlderThan: 'latest' }, false],
  [{ needsReboot: '' }, false],
  [{ nodes: [] }, false],
  [{ node: ['a'] }, false],
  [{ uptimeOver: '0' }, false],
  [{ uptimeOver: '30' }, false],
  [{ uptimeOver: '400d' }, true],
])('whether %j is a selection is %s', (written, isValid) => {
  expect(schema.safeParse(written).success).toBe(isValid);
});

test.each([
  ['5.4.0-200-generic', '5.15.0-91-generic'],
  ['5.15.0-999-azure', '5.15.0-1057-azure'],
  ['4.18.0-513.el8.x86_64', '4.18.0-513.5.1.el8_9.x86_64'],
  ['6.1.109-118.189.amzn2023.x86_64', '6.1.112-122.189.amzn2023.x86_64'],
  ['5.15.153.1-2.cm2', '5.15.153.2-1.cm2'],
  ['6.1.85+', '6.1.100+'],
  ['6.12.9+deb13-amd64', '6.12.38+deb13-amd64'],
  ['6.8.0-rc7', '6.8.0'],
  ['6.8', '6.8.0-45-generic'],
  ['10.0.20348.887', '10.0.20348.2700'],
  ['10.0 17763 (17763.1.amd64fre.rs5_release.180914-1434)', '10.0.20348.1'],
])('kernel %s is older than %s', (older, newer) => {
  expect([compareKernels(older, newer), compareKernels(newer, older), compareKernels(older, older)]).toEqual([
    -1, 1, 0,
  ]);
});

test.each([
  ['6.8.0-45-generic', '6.8.0-45-generic', true],
  ['6.8.0-45-generic', '6.8', true],
  ['6.8.0-45-generic', '6.8.0-4', false],
  ['6.12.1', '6.1', false],
  ['6.8.0-45-generic', '>=6.8.0-45', true],
  ['6.8.0-45-generic', '>= 6.8.0-100', false],
  ['10.0.20348.2700', '>=6.8', false],
  ['', '>=6.8', false],
])('whether kernel %s matches %s is %s', (actual, expected, matches) => {
  expect(kernelMatches(actual, expected)).toBe(matches);
});
