// The pods' scripts under a real shell. Their `nsenter` is a stand-in that enters nothing.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { tidyOutput } from '../../../activities/checks/output.js';
import { hookPod } from '../../../activities/node-pods/hook.js';
import { probePod } from '../../../activities/node-pods/probe.js';
import { DEFAULT_SENTINEL, NODE_POD_DEFAULTS, sentinel } from '../../../core/fleet/schema/node-pods.js';
import { readAnswer, splitAtFolder } from '../../../core/sentinel.js';
import { BOOT_ID_FILE, FOLDER_MOUNT, MESSAGE_FILE, nodePod } from '../../../kubernetes/node-pod.js';

const ENTERS = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"';

function runPod(spec, { nsenter = ENTERS, bootId = 'boot-1', prepare = (_host: string) => {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-pod-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [message, boot, host] = ['message', 'boot', 'mount'].map((name) => join(folder, name));
  writeFileSync(join(folder, 'nsenter'), `#!/bin/sh\n${nsenter}\n`, { mode: 0o755 });
  symlinkSync('/bin/ls', join(folder, 'ls'));
  writeFileSync(message, '');
  writeFileSync(boot, `${bootId}\n`);
  mkdirSync(host);
  prepare(host);
  const [{ command, args }] = nodePod({ ...NODE_POD_DEFAULTS, key: '', ...spec }).spec.containers;
  const asKubelet = (text: string) => text.replace(/\$\$|\$\(\w+\)/g, (found) => (found === '$$' ? '$' : 'EXPANDED'));
  const [, ...given] = [...command, ...args].map((text) =>
    asKubelet(text).replaceAll(MESSAGE_FILE, message).replace(BOOT_ID_FILE, boot).replace(FOLDER_MOUNT, host),
  );
  const { status, stdout, stderr } = spawnSync('/bin/sh', given, { env: { PATH: folder }, encoding: 'utf8' });
  return { status, log: stdout + stderr, message: readFileSync(message, 'utf8') };
}

describe('a probe', () => {
  const ask = (given, options?) => {
    const { status, message } = runPod(probePod('a', given, NODE_POD_DEFAULTS), options);
    expect(status).toBe(0);
    return readAnswer(given, Number.parseInt(message, 10));
  };
  const doubt = (text: string) => ({ why: expect.stringContaining(text) });

  it('tells a file that exists from one that does not, and both from one that it cannot see', () => {
    expect(ask(DEFAULT_SENTINEL, { prepare: (host) => writeFileSync(join(host, 'reboot-required'), '') })).toBe(true);
    expect(ask(DEFAULT_SENTINEL)).toBe(false);
    expect(ask({ file: '/run/gone/with the boot' })).toBe(false);
    const prepare = (host) => symlinkSync('loop', join(host, 'loop'));
    expect(ask({ file: '/run/loop/x' }, { prepare })).toEqual(doubt('may not look'));
  });

  it.each([
    [0, 0, true],
    [0, 1, false],
    [0, 2, doubt('code 2')],
    [1, 1, true],
    [1, 0, false],
    [102, 102, true],
    [102, 1, doubt('neither 102 (due) nor 0 (fine)')],
  ])('with exitCode %i reads a command that ends with %i as %j', (exitCode, code, verdict) => {
    expect(ask({ command: ['sh', '-c', `exit ${code}`], exitCode })).toEqual(verdict);
  });

  it('takes neither a missing program nor a failing nsenter for an answer', () => {
    expect(ask({ command: ['no-such-program'], exitCode: 0 })).toEqual(doubt('is not on the node'));
    expect(ask({ command: ['true'], exitCode: 1 }, { nsenter: 'exit 1' })).toEqual(doubt('could not enter'));
  });

  it.each([
    ['/var/run/reboot-required', '/var/run'],
    ['/run/ostree/staged-deployment', '/run'],
    ['/var/lib/patch/reboot', '/var/lib/patch'],
    ['/running/x', '/running'],
    ['/x', '/'],
  ])('for %s sees only %s', (file, folder) => expect(splitAtFolder(file).folder).toBe(folder));

  it.each([
    [{}, 'exactly one'],
    [{ file: '/a', command: ['b'] }, 'exactly one'],
    [{ file: 'run/a' }, 'full path'],
    [{ file: '/run/../a' }, 'full path'],
    [{ file: '/a', exitCode: '1' }, 'goes with command'],
    [{ command: ['a'], exitCode: '127' }, 'at most 124'],
    [{ command: 'needs-restarting -r' }, 'list of arguments'],
  ])('cannot be set to %j', (given, cause) => expect(sentinel.safeParse(given).error?.message).toContain(cause));
});

describe('a hook', () => {
  const TEXTS = ['$(HOSTNAME)', '$$', '$$$(x)', 'a b; $c', ''];
  const speak = ['sh', '-c', 'printf "<%s>" "$@"; echo oops >&2; exit 100', 'sh', ...TEXTS];
  const run = (keepOutput: boolean, options?) =>
    runPod(hookPod('a', 'boot-1', { command: speak, timeout: 1000, keepOutput }), options);

  it('gets its arguments as they were written, and keeps both streams only when asked', () => {
    const message = `${TEXTS.map((text) => `<${text}>`).join('')}oops\n`;
    expect(run(true)).toEqual({ status: 100, message, log: '' });
    expect(run(false)).toEqual({ status: 100, message: '', log: '' });
  });

  it('does not run in a later boot, or outside the node', () => {
    expect(run(true, { bootId: 'boot-2' })).toMatchObject({ status: 1, message: 'slipway: rebooted' });
    expect(run(true, { nsenter: 'exit 1' })).toMatchObject({ status: 1, message: 'slipway: cannot enter' });
  });

  it('has its output cut to the last 4 KB of plain text', () => {
    expect(tidyOutput('\x1b[31m10%\r100%\x1b[0m\r\n\x07done\n')).toBe('10%\n100%\n done');
    expect(tidyOutput(`${'é'.repeat(5000)}!`)).toBe(`${'é'.repeat(2047)}!`);
  });
});
