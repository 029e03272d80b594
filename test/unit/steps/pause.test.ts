import { expect, it } from 'vitest';
import { pauseAt } from '../../../activities/step.js';

it.each([
  ['is short at first', 0, undefined, 100],
  ['grows with the wait', 25_000, undefined, 1100],
  ['stops growing', 600_000, undefined, 5000],
  ['ends when the wait is expected to', 299_000, 300_000, 1000],
  ['is short again from then', 300_000, 300_000, 100],
  ['is not lengthened by an end that was expected before it began', 0, -300_000, 100],
])('the pause between two looks %s', (_, now, expectedAt, pause) => {
  expect(pauseAt(now, 0, expectedAt)).toBe(pause);
});
