import fc from 'fast-check';
import { expect, it } from 'vitest';
import { whyNotNear } from '../../../core/ahead.js';
import { timeAtWork } from '../../../core/forecast/index.js';
import { isOver, launch, newProgress, settle } from '../../../core/run/transitions.js';
import { mayGoAhead, nextAhead, nextNode } from '../../../core/run/turns.js';

function progressOf(waves: string[], { budget = 1, drainAhead = 1, canary = 0, action = 'reboot', alone = false }) {
  const policy = { action, loadBalancers: { drainAhead } };
  const survey = {
    budget,
    policy,
    unknown: [],
    waves: waves.map((nodes) => ({ nodes: [...nodes], oneAtATime: alone })),
  };
  return newProgress(survey, canary, []);
}

/** Starts all that may start. Nodes at work are in capitals. */
function fill(progress) {
  for (let node = nextNode(progress); node; node = nextNode(progress)) {
    const waiting = progress.inFlight.find((entry) => entry.node === node);
    if (waiting) waiting.isAhead = undefined;
    else launch(progress, node);
  }
  for (let early = nextAhead(progress); early; early = nextAhead(progress)) launch(progress, early.node, true);
  return progress.inFlight.map(({ node, isAhead }) => (isAhead ? node : node.toUpperCase())).join('');
}

it.each([
  ['one ahead', ['abc'], {}, 'Ab Bc C'],
  ['two ahead of two', ['abcde'], { budget: 2, drainAhead: 2 }, 'ABcd BCde CDe DE E'],
  ['none when it is off', ['abc'], { drainAhead: 0 }, 'A B C'],
  ['none behind a canary', ['abc'], { canary: 1 }, 'A Bc C'],
  ['none from the next zone', ['ab', 'cd'], {}, 'Ab B Cd D'],
  ['none of the control plane', ['abc'], { alone: true }, 'A B C'],
  ['none behind a node that is held', ['ab'], { action: 'hold' }, 'A B'],
])('sends %s', (_, waves, options, expected) => {
  const progress = progressOf(waves, options);
  const turns: string[] = [];
  while (!isOver(progress)) {
    turns.push(fill(progress));
    settle(progress, { node: progress.inFlight[0].node, outcome: 'done' });
  }
  expect(turns.join(' ')).toBe(expected);
});

it('sends a node that has come back ahead again only after another has finished', () => {
  const progress = progressOf(['abc'], {});
  fill(progress);
  settle(progress, { node: 'b', outcome: 'skipped', again: 'when-open' });
  expect(fill(progress)).toBe('A');
  settle(progress, { node: 'a', outcome: 'done' });
  expect(fill(progress)).toBe('Bc');
});

it.each([
  ['may', {}, true],
  ['may not when it is off', { drainAhead: 0 }, false],
  ['may not as a canary', { canary: 1 }, false],
  ['may not on the control plane', { alone: true }, false],
  ['may not if it is to be replaced', { action: 'replace' }, false],
])('says of a node that finds its place taken that it %s', (_, options, expected) => {
  expect(mayGoAhead(progressOf(['ab'], options))).toBe(expected);
});

it('keeps a node that has come back from waiting for its place in its balancers, until another has finished', () => {
  const progress = progressOf(['abc'], { budget: 2, drainAhead: 1 });
  for (const node of 'ab') launch(progress, node);
  settle(progress, { node: 'b', outcome: 'skipped', code: 'held-back', again: 'when-open' });
  expect([nextNode(progress), mayGoAhead(progress)]).toEqual(['b', false]);
  settle(progress, { node: 'a', outcome: 'done' });
  expect(mayGoAhead(progress)).toBe(true);
});

it('keeps to the budget and to drainAhead, and maintains every node once, whoever ends or comes back first', () => {
  const sizes = fc.record({ budget: fc.integer({ min: 1, max: 3 }), drainAhead: fc.nat(3), canary: fc.nat(2) });
  const property = fc.property(sizes, fc.infiniteStream(fc.nat()), (options, picks) => {
    const progress = progressOf(['abcdef', 'ghi'], options);
    const done: string[] = [];
    while (!isOver(progress)) {
      const line = fill(progress);
      expect(line.replace(/[a-z]/g, '').length).toBeLessThanOrEqual(options.budget);
      expect(line.replace(/[A-Z]/g, '').length).toBeLessThanOrEqual(options.drainAhead);
      const { node, isAhead } = progress.inFlight[picks.next().value % line.length];
      settle(progress, isAhead ? { node, outcome: 'skipped', again: 'when-open' } : { node, outcome: 'done' });
      if (!isAhead) done.push(node);
    }
    expect(done.sort().join('')).toBe('abcdefghi');
  });
  fc.assert(property, { seed: 1 });
});

it.each([
  [{}, undefined],
  [{ noRoom: { stuck: false } }, undefined],
  [
    { noRoom: { stuck: true, rule: 'the budget of 1', holders: ['a (held)'] } },
    'Its place in the budget of 1 is taken by a (held).',
  ],
  [{ closed: 'prod is frozen.' }, 'prod is frozen.'],
  [{ waited: 60_001 }, 'It has not had its turn in 1m.'],
])('judges the prospect %j', (prospect, why) => {
  expect(whyNotNear({ waited: 0, patience: 60_000, ...prospect })).toBe(why);
});

it.each([
  [0, 100],
  [1, 20 + 8 + 12 + 8 + 12],
  [2, 20 + 8 + 8 + 8 + 8],
])('forecasts five nodes of a 12 s drain and an 8 s boot, with %i ahead', (drainAhead, time) => {
  const batches = [{ count: 5, need: 20, takes: 20, draining: 12 }];
  expect(timeAtWork({ budget: 1, drainAhead, waves: [{ oneAtATime: false, batches }] })).toBe(time);
});
