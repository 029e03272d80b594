import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { failureOf } from '../../../providers/pod/failure.js';
import { podNameFor, REBOOT_SCRIPT } from '../../../providers/pod/manifest.js';

/** The PATH holds nothing but an `nsenter` that prints its arguments, so no real command is within reach. */
function runScript(expected: string, current: string | undefined, hostHasRebootIn?: string) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-pod-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'nsenter'), '#!/bin/sh\necho "stand-in $*"\n', { mode: 0o755 });
  const file = join(folder, 'boot_id');
  if (current !== undefined) writeFileSync(file, `${current}\n`);
  const host = join(folder, 'host');
  if (hostHasRebootIn) {
    mkdirSync(join(host, hostHasRebootIn), { recursive: true });
    symlinkSync('/only/on/the/host', join(host, hostHasRebootIn, 'reboot'));
  }
  return spawnSync('/bin/sh', ['-c', REBOOT_SCRIPT, 'test', expected, file, host], {
    env: { PATH: folder },
    encoding: 'utf8',
  });
}

describe("the reboot pod's script", () => {
  it('acts during the boot that it was made for', () => {
    expect(runScript('boot-1', 'boot-1')).toMatchObject({ status: 0, stdout: 'stand-in -t 1 -m -- reboot\n' });
  });

  it.each(['/sbin', '/usr/sbin'])(
    "names the host's program in %s by its path, so that no applet stands in",
    (folder) => {
      expect(runScript('boot-1', 'boot-1', folder).stdout).toBe(`stand-in -t 1 -m -- ${folder}/reboot\n`);
    },
  );

  it.each(['boot-1', '*', ''])('does nothing during another boot than %j', (expected) => {
    expect(runScript(expected, 'boot-2')).toMatchObject({ status: 0, stdout: 'The machine has already rebooted.\n' });
  });

  it('fails without acting when it cannot read the boot ID', () => {
    const { status, stdout } = runScript('boot-1', undefined);
    expect(status).not.toBe(0);
    expect(stdout).toBe('');
  });
});

describe('the reboot pod', () => {
  const ended = (exitCode: number, reason = 'Error') => ({
    phase: 'Failed',
    containerStatuses: [{ state: { terminated: { exitCode, reason } } }],
  });

  it('has a valid name that differs by node and by boot, however long the name of the node', () => {
    const long = `${'a'.repeat(29)}.${'b'.repeat(200)}`;
    const names = [podNameFor(`${long}1`, 'x'), podNameFor(`${long}2`, 'x'), podNameFor(`${long}1`, 'y')];
    expect(new Set(names).size).toBe(3);
    for (const name of names) expect(name).toMatch(/^[a-z][a-z0-9-]{0,61}[a-z0-9]$/);
  });

  it.each([
    [
      { phase: 'Pending', containerStatuses: [{ state: { waiting: { reason: 'ErrImagePull' } } }] },
      'cannot pull busybox',
    ],
    [ended(127), 'exit code 127'],
    [ended(128, 'StartError'), 'exit code 128'],
    [{ phase: 'Failed', reason: 'DeadlineExceeded' }, 'DeadlineExceeded'],
  ])('has failed with the status %j', (status, cause) => {
    expect(failureOf(status, 'busybox')).toContain(cause);
  });

  it.each([
    { phase: 'Pending' },
    { phase: 'Succeeded' },
    ended(143),
    ended(255, 'Unknown'),
    { ...ended(1), reason: 'Terminated' },
  ])('may yet reboot, or was ended by the reboot, with the status %j', (status) =>
    expect(failureOf(status, 'busybox')).toBeUndefined(),
  );
});
