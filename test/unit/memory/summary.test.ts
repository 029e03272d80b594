import { expect, it } from 'vitest';
import { MINUTE } from '../../../core/duration.js';
import { COMMIT_CONTAINER, type Reading, readSummary } from '../../../core/memory/summary.js';
import { hasRecovered, shortageOf } from '../../../core/memory/threshold.js';
import { advance, newTrack } from '../../../core/memory/track.js';
import { ago, NOW } from '../../support/paper-cluster.js';
import { GI, SETTINGS } from '../../support/paper-guard.js';

const time = ago(0);

/** A node of 16Gi whose commit exceeds its RAM, with a commit limit of 40Gi. */
function summary(available: number, commit?: number | 'failed', pods: object[] = []) {
  const memory = { time, availableBytes: available * GI, workingSetBytes: (16 - available) * GI, usageBytes: 20 * GI };
  const figures =
    typeof commit === 'number' ? { time, availableBytes: commit * GI, usageBytes: (40 - commit) * GI } : { time: null };
  return { node: { memory, systemContainers: commit ? [{ name: COMMIT_CONTAINER, memory: figures }] : [] }, pods };
}

const read = (...args: Parameters<typeof summary>) => readSummary(summary(...args), NOW).reading as Reading;

it.each([
  ['does not mistake commit for physical use', read(8), '10%', undefined],
  ['finds physical memory short while commit is plentiful', read(1, 20), '10%', 'physical'],
  ['takes a percentage of commit from the commit limit', read(8, 3), '10%', 'commit'],
  ['takes a quantity as it is', read(1, 3), '500Mi', undefined],
  ['judges physical memory when commit could not be collected', read(1, 'failed'), '10%', 'physical'],
])('%s', (_, reading, threshold, signal) => {
  expect(shortageOf(reading, threshold)?.signal).toBe(signal);
});

it.each([
  ['just above the threshold', read(2), undefined, false],
  ['above one and a half times the threshold', read(3), undefined, true],
  ['below an explicit liftAbove', read(3), '25%', false],
  ['with little commit', read(8, 5), undefined, false],
  ['with commit unknown', read(8, 'failed'), undefined, false],
])('says whether a node has recovered %s', (_, reading, liftAbove, expected) => {
  expect(hasRecovered(reading, { ...SETTINGS, liftAbove })).toBe(expected);
});

it.each([
  ['<html>', NOW, 'cannot read'],
  [{ node: { memory: { time, availableBytes: -1 } } }, NOW, 'cannot read'],
  [{ node: {} }, NOW, 'no memory figures'],
  [{ node: { memory: { time, workingSetBytes: GI } } }, NOW, 'no memory figures'],
  [{ node: { memory: { time, availableBytes: 0, workingSetBytes: 0 } } }, NOW, 'no memory figures'],
  [summary(1), NOW + 5 * MINUTE, '5m old'],
  [summary(1), NOW - 5 * MINUTE, '5m ahead'],
])('believes nothing of bad summary %#', (body, now, why) => {
  expect(readSummary(body, now)).toEqual({ why: expect.stringContaining(why) });
});

it('keeps only the pods with fresh figures', () => {
  const { pods } = read(1, undefined, [
    { podRef: { uid: 'fresh' }, memory: { time, workingSetBytes: 5, usageBytes: 9 } },
    { podRef: { uid: 'stale' }, memory: { time: ago(5 * MINUTE), workingSetBytes: 5 } },
    { podRef: { uid: 'bare' } },
  ]);
  expect([...pods]).toEqual([['fresh', { physical: 5, commit: 9 }]]);
});

it("takes a pod's commit, where its kubelet reports none, to be in the node's proportion", () => {
  const { pods } = read(6, 10, [{ podRef: { uid: 'paged' }, memory: { time, workingSetBytes: GI, usageBytes: 0 } }]);
  expect(pods.get('paged')).toEqual({ physical: GI, commit: 3 * GI });
});

it('counts a sample that the kubelet repeats only once', () => {
  const once = advance(newTrack(), read(1), SETTINGS, false);
  expect(advance(once, read(1), SETTINGS, false).short).toBe(1);
});

it('does not count the first sample after an evicted pod has gone', () => {
  const leaving = advance(newTrack(), read(1), SETTINGS, true);
  const gone = advance(leaving, { ...read(1), at: NOW + 1 }, SETTINGS, false);
  const next = advance(gone, { ...read(1), at: NOW + 2 }, SETTINGS, false);
  expect([leaving.short, gone.short, next.short]).toEqual([0, 0, 1]);
});
