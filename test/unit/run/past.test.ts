import { expect, it } from 'vitest';
import type { NodeRecord } from '../../../core/run/node.js';
import { judgePast } from '../../../core/run/past.js';

const HOOKS = { beforeReboot: ['patch'], afterReboot: ['check'] };
const attempt = (steps: string, outcome?: string, reboot = 'no', isCurrent = false) => ({
  record: { outcome, reboot, steps: steps.split(' ').map((name) => ({ name })) } as NodeRecord,
  isCurrent,
});

it.each([
  ['the drain failed', [attempt('check evict restore', 'failed')], true, false],
  ['a hook before the reboot failed', [attempt('before-reboot restore', 'failed')], true, true],
  [
    'a hook after it failed',
    [attempt('before-reboot reboot verify after-reboot', 'quarantined', 'confirmed')],
    true,
    false,
  ],
  [
    'only the restore failed',
    [attempt('before-reboot reboot after-reboot restore', 'failed', 'confirmed')],
    false,
    false,
  ],
  ['no record is left', [], true, false],
])('knows which hooks are still to run when %s', (_, attempts, needsMore, hookFailed) => {
  expect(judgePast(attempts, 'reboot', HOOKS)).toEqual({ needsMore, hookFailed });
});

it.each([
  ['in its drain', attempt('evict', undefined, 'no', true), { mayHaveSent: false }],
  ['in its reboot', attempt('reboot', undefined, 'no', true), { mayHaveSent: true }],
  ['by a quarantine', attempt('reboot verify', 'quarantined', 'requested', true), { mayHaveSent: true }],
  ["before an operator's retry", attempt('reboot verify', 'quarantined', 'requested'), undefined],
  ['by a skip', attempt('check', 'skipped', 'no', true), undefined],
])('takes up an attempt that ended %s', (_, earlier, interrupted) => {
  expect(judgePast([earlier], 'reboot', HOOKS).interrupted).toEqual(interrupted);
});

it.each([
  ['reboot', 'done'],
  ['hold', 'held'],
  ['release', 'failed'],
  ['terminate', 'held'],
] as const)('does not repeat a %s that ended %s', (mode, outcome) => {
  expect(judgePast([attempt('check', outcome)], mode, HOOKS).concluded).toMatchObject({ outcome });
});
