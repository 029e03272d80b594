import { expect, test } from 'vitest';
import { DAY } from '../../../core/duration.js';
import { TEMPORARY_ANNOTATION } from '../../../core/objects/nodes.js';
import {
  type Facts,
  findPersisting,
  judgeBy,
  needsFact,
  reasonsIn,
  type Selection,
  selection as schema,
} from '../../../core/selection.js';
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

test('only reasons are asked again, and not what sets the scope', () => {
  expect(reasonsIn({ nodes: ['a'], selector: 'pool=web' })).toBeUndefined();
  expect(reasonsIn({ selector: 'pool=web', uptimeOver: DAY })).toEqual({ uptimeOver: DAY });
});

test.each<[Selection, boolean | { why: string }, number, number]>([
  [{ kernelOlderThan: '6.8', rebootRequired: true }, true, 2, 0],
  [{ kernelOlderThan: '6.8', rebootRequired: true }, false, 1, 0],
  [{ kernelOlderThan: '5.4', rebootRequired: true }, false, 0, 0],
  [{ kernelOlderThan: '5.4', rebootRequired: true }, { why: 'No answer.' }, 0, 1],
  [{ uptimeOver: 1, needsReboot: 'pool' }, true, 0, 0],
])(
  'after a reboot for %j, with the sentinel at %j, %i reasons persist and %i are in doubt',
  async (why, says, ...amounts) => {
    const { persisting, doubts } = await findPersisting(why, { ...facts, sentinel: async () => says }, NODES[0]);
    expect([persisting.length, doubts.length]).toEqual(amounts);
  },
);
