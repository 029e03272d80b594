import { expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND, timestamp } from '../../../core/duration.js';
import { pacesOf } from '../../../core/plan/pace.js';
import { PaperCluster } from '../../support/paper-cluster.js';

const subject = { os: 'linux', hooks: { beforeReboot: ['patch'], afterReboot: [] }, timeouts: { patch: HOUR } };

const record = (minutes: Record<string, number>, more: object = {}) => ({
  ...{ mode: 'reboot', outcome: 'done', before: { family: 'linux/amd64/Ubuntu' }, work: subject.hooks, ...more },
  steps: Object.entries(minutes).map(([name, length]) => ({
    name,
    startedAt: timestamp(0),
    finishedAt: timestamp(length * MINUTE),
  })),
});
const hook = (minutes: number, more?: object) => record({ 'before-reboot': minutes }, more);

it.each([
  ['its time-out, with no record', [], 60, 60],
  ['the mean, and the longest', [hook(2), hook(6)], 4, 6],
  ['its time-out, where other hooks ran', [hook(1, { work: { beforeReboot: ['notify'] } })], 60, 60],
  ['its time-out, on another system', [hook(1, { before: { family: 'windows/amd64/Windows' } })], 60, 60],
  ['its time-out, where it only failed early', [hook(1, { outcome: 'failed' })], 60, 60],
  ['longer, once it has run out of time', [hook(61, { outcome: 'failed' }), hook(2)], 31, 60],
  ['what the latest twenty took', [...Array(20).fill(hook(1)), hook(50)], 1, 1],
])('counts a hook as %s', (_, records, usual, long) => {
  const paces = pacesOf(records, subject);
  expect([paces.usual.hooks / MINUTE, paces.long.hooks / MINUTE]).toEqual([usual, long]);
});

it.each([
  ['what the others took, without their wait for a place', 30, {}, 14 * MINUTE],
  ['its own pods, where they ask for longer', 600, {}, 23 * MINUTE],
  ['no more grace than drain.gracePeriod gives', 600, { gracePeriod: 120 * SECOND }, 15 * MINUTE],
])('estimates a node by %s', (_, terminationGracePeriodSeconds, drain, estimate) => {
  const paces = pacesOf([record({ check: 90, evict: 1, 'before-reboot': 3, verify: 8, restore: 2 })], subject);
  const cluster = new PaperCluster('a', 'b').app('web', { on: ['a'], spec: { terminationGracePeriodSeconds } });
  expect(cluster.plan('a', { paces, drain }).estimate).toBe(estimate);
});
