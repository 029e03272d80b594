import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { nextTier, podsInTheWay } from '../../../core/drain.js';
import { formatDuration, HOUR, parseDuration } from '../../../core/duration.js';
import { readMark } from '../../../core/mark.js';
import { refOf } from '../../../core/objects/pods.js';
import { markdownText, plainText } from '../../../core/text.js';
import { isUntested } from '../../../core/versions.js';
import { node, pod } from '../../support/objects.js';

describe('a drain', () => {
  it('takes ordinary pods, critical ones, our own, and last those that go past their PDB', () => {
    const doomed = pod('doomed');
    let left = [
      doomed,
      pod('ours', { labels: { 'app.kubernetes.io/name': 'slipway' } }),
      pod('dns', {}, 2e9),
      pod('app'),
    ];
    const order = [];
    while (left.length > 0) {
      const tier = nextTier(left, [refOf(doomed)]);
      order.push(tier.map(({ metadata }) => metadata.name).join());
      left = left.filter((candidate) => !tier.includes(candidate));
    }
    expect(order).toEqual(['app', 'dns', 'ours', 'doomed']);
  });

  const overdue = { deletionTimestamp: '2027-01-01T00:00:00Z' };
  it.each([
    ['an overdue pod on a live node', true, overdue, 1],
    ['an overdue pod on a dead node', false, overdue, 0],
    ['a pod in its grace period on a dead node', false, { deletionTimestamp: '2028-01-01T00:00:00Z' }, 1],
    ['a pod with a finalizer on a dead node', false, { ...overdue, finalizers: ['x'] }, 1],
  ])('knows whether %s is in the way', (_, ready, metadata, inTheWay) => {
    expect(podsInTheWay(node('a', { ready }), [pod('p', metadata)], [], Date.parse('2027-06-01'))).toHaveLength(
      inTheWay,
    );
  });
});

const version = (family: string, kernel: string) => ({ family, kernel, osImage: family });
it.each([
  ['what an earlier stage ended on', version('ubuntu', '1'), version('ubuntu', '2'), false],
  ['a newer kernel', version('ubuntu', '1'), version('ubuntu', '3'), true],
  ['its old kernel, which the earlier stage has left', version('ubuntu', '1'), version('ubuntu', '1'), true],
  ['the same as before, with no like earlier', version('windows', '1'), version('windows', '1'), false],
  ['something new, with no like earlier', version('windows', '1'), version('windows', '2'), true],
])('knows whether a node that boots %s is untested', (_, before, after, untested) => {
  expect(isUntested(before, after, [version('ubuntu', '2')])).toBe(untested);
});

it('refuses a damaged mark or a later format instead of guessing', () => {
  for (const text of ['{', '{"version":2}']) {
    expect(() => readMark(node('a', { annotations: { 'slipway/maintenance': text } }))).toThrow(
      /damaged, or from a later Slipway/,
    );
  }
});

it('reads back every duration under an hour that it writes', () => {
  const property = fc.property(
    fc.integer({ min: 0, max: HOUR / 1000 }),
    (seconds) => parseDuration(formatDuration(seconds * 1000)) === seconds * 1000,
  );
  fc.assert(property, { seed: 3 });
  expect(['90', '1x', '-1s', ''].map(parseDuration)).toEqual([undefined, undefined, undefined, undefined]);
});

it('keeps text from a cluster from steering a terminal or becoming a link', () => {
  expect(plainText('a\u001b[2Jb\r\nc\u202ed')).toBe('a [2Jb c d');
  expect(markdownText('![x](https://e.test) <b>')).toBe('\\!\\[x\\](https\\://e.test) \\<b\\>');
});
