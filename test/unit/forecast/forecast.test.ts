import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { forecastFor } from '../../../client/forecast.js';
import { admit } from '../../../core/calendar/index.js';
import { DAY, HOUR, MINUTE, timestamp } from '../../../core/duration.js';
import { type Agenda, remainderOf } from '../../../core/forecast/agenda.js';
import { forecastOf } from '../../../core/forecast/index.js';

/** A Monday. */
const NOW = Date.parse('2027-03-01T12:00Z');
const saturday = [{ days: ['sat'], start: '22:00', end: '23:00', timezone: 'UTC' }];

const wave = (count: number, oneAtATime = false, need = 20 * MINUTE, takes = need) => ({
  oneAtATime,
  batches: [{ count, need, takes }],
});
const agenda = (more: object = {}): Agenda => ({
  windows: [],
  closures: [],
  notice: 0,
  budget: 1,
  waves: [wave(4)],
  ...more,
});
const stage = (name: string, agendas: Agenda[], more: object = {}) => ({
  ...{ name, soak: 0, needsApproval: false, ...more },
  clusters: agendas.map((each) => ({ name, agenda: each })),
});
const brief = ({ startsAt, endsAt }) => [startsAt, endsAt].map((time) => time?.slice(8, 16) ?? null);

it.each([
  ['one at a time', {}, '01T12:00', '01T13:20'],
  ['as many as the budget allows', { budget: 3 }, '01T12:00', '01T12:40'],
  ['a canary first', { budget: 3, waves: [wave(1, true), wave(3)] }, '01T12:00', '01T12:40'],
  ['the control plane last and alone', { budget: 9, waves: [wave(2), wave(3, true)] }, '01T12:00', '01T13:20'],
  ['notice', { notice: 2 * HOUR }, '01T14:00', '01T15:20'],
  ['a window with room for three', { windows: saturday }, '06T22:00', '13T22:20'],
  ['notice that is given ahead of the window', { windows: saturday, notice: DAY, budget: 4 }, '06T22:00', '06T22:20'],
  ['notice that misses a window', { windows: saturday, notice: 6 * DAY, budget: 4 }, '13T22:00', '13T22:20'],
  [
    'room for the slowest, and the usual pace',
    { windows: saturday, waves: [wave(4, false, 40 * MINUTE, 10 * MINUTE)] },
    '06T22:00',
    '13T22:10',
  ],
  [
    'a freeze that the second would run into',
    { closures: [{ start: NOW + 30 * MINUTE, end: NOW + DAY }] },
    '01T12:00',
    '02T13:00',
  ],
  ['a freeze with no end', { closures: [{ start: NOW + 30 * MINUTE }] }, '01T12:00', null],
  [
    'nodes that fit no window',
    { windows: saturday, waves: [wave(2, false, 2 * HOUR), wave(1)] },
    '06T22:00',
    '06T22:20',
  ],
])('forecasts %s', (_, circumstances, start, end) => {
  expect(forecastOf([stage('prod', [agenda(circumstances)])], NOW).stages.map(brief)).toEqual([[start, end]]);
});

it('starts a stage after the slowest cluster and the soak before it, and soaks no stage that had no node', () => {
  const { stages, endsAt } = forecastOf(
    [
      stage('dev', [agenda({ budget: 4 }), agenda()], { soak: HOUR }),
      stage('qa', [agenda({ waves: [], notice: DAY })], { soak: DAY }),
      stage('prod', [agenda()], { needsApproval: true }),
    ],
    NOW,
  );
  expect(stages.map(brief)).toEqual([
    ['01T12:00', '01T14:20'],
    ['01T14:20', '01T14:20'],
    ['01T14:20', '01T15:40'],
  ]);
  expect([endsAt, stages[2]?.notes]).toEqual([stages[2]?.endsAt, ['If it is approved at once.']]);
});

it('gives no time to what follows an end that cannot be told', () => {
  const frozen = agenda({ closures: [{ start: 0 }] });
  const { stages, endsAt } = forecastOf([stage('dev', [frozen]), stage('prod', [agenda()])], NOW);
  expect([...stages.flatMap(brief), endsAt]).toEqual([null, null, null, null, null]);
  expect(stages[0]?.notes).toEqual(['dev is frozen until the freeze is removed.']);
});

it('agrees with asking the calendar for every node', () => {
  const minutes = fc.integer({ min: 1, max: 55 }).map((amount) => amount * MINUTE);
  const property = fc.property(fc.array(minutes, { minLength: 1 }), fc.integer({ min: 1, max: 4 }), (needs, budget) => {
    const places = Array<number>(budget).fill(NOW);
    let time = NOW;
    for (const need of needs) {
      time = Math.max(time, places.sort((a, b) => a - b)[0]);
      time = admit({ windows: saturday, closures: [] }, time, need).until ?? time;
      places[0] = time + need;
    }
    const waves = [{ oneAtATime: false, batches: needs.map((need) => ({ count: 1, need, takes: need })) }];
    const { endsAt } = forecastOf([stage('prod', [agenda({ windows: saturday, budget, waves })])], NOW);
    expect(endsAt).toBe(timestamp(Math.max(...places)));
  });
  fc.assert(property, { seed: 6, numRuns: 60 });
});

it.each([
  [5, 1, ['1 alone', '2', '2 alone']],
  [3, 0, ['1', '2 alone']],
  [1, 0, ['1 alone']],
  [7, -4, ['5', '2 alone']],
])('leaves %i nodes, %i of them canaries', (left, canary, expected) => {
  const waves = remainderOf([wave(3), wave(2, true)], left, canary);
  expect(waves.map(({ oneAtATime, batches }) => `${batches[0]?.count}${oneAtATime ? ' alone' : ''}`)).toEqual(expected);
});

describe('a run under way', () => {
  const at = (minutes: number) => timestamp(NOW + minutes * MINUTE);
  const working = { state: 'working', record: { steps: [{ name: 'taint', startedAt: at(-5) }] } };
  const noticed = { on: 'the notice period', until: at(10) };

  it.each([
    ['a node in flight, and two to go', {}, { counts: { done: 1 }, nodes: [working] }, '01T11:00', '01T13:55'],
    ['the rest of the notice', {}, { wait: noticed }, '01T12:10', '01T14:30'],
    ['the rest of the soak', { state: 'soaking', wait: { until: at(30) } }, { state: 'done' }, '01T11:00', '01T12:30'],
  ])('has %s', (_, ofStage, ofCluster, start, end) => {
    const cluster = { name: 'a', state: 'running', total: 4, counts: {}, nodes: [], ...ofCluster };
    const status = { approvals: [], stages: [{ name: 'dev', state: 'running', ...ofStage, clusters: [cluster] }] };
    const background = {
      stages: [{ name: 'dev', soak: HOUR, canary: 0 }],
      agendas: new Map([['a', agenda({ notice: HOUR })]]),
      spans: new Map([['a', { start: NOW - HOUR, end: NOW - 30 * MINUTE }]]),
    };
    expect(forecastFor(status, background, NOW).stages.map(brief)).toEqual([[start, end]]);
  });
});
