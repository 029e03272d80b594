import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import { PermanentError, RefusedError } from '../../../core/errors.js';
import type { CommandSettings } from '../../../core/fleet/model.js';
import { commandProvider } from '../../../providers/command/index.js';
import type { Call } from '../../../providers/provider.js';
import { node } from '../../support/objects.js';

const SECRET = 'hunter2';
const folder = mkdtempSync(join(tmpdir(), `slipway-${SECRET}-`));
afterAll(() => rmSync(folder, { recursive: true }));

const notExecutable = join(folder, 'plain');
writeFileSync(notExecutable, '#!/bin/sh\n');

const sh = (script: string, ...args: string[]) => ['sh', '-c', script, 'sh', ...args];
const withId = (providerID?: string) => ({ ...node('n1'), spec: { providerID } });
const call = (signal = new AbortController().signal): Call => ({
  signal,
  notes: { read: async () => undefined, update: async () => undefined },
});
const provider = (settings: Partial<CommandSettings>) =>
  commandProvider({ type: 'command', reboot: ['true'], timeout: 20_000, ...settings }, 'qa');

async function failureOf(attempt: Promise<unknown> | undefined): Promise<Error> {
  const error = await attempt?.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(Error);
  expect(inspect(error, { depth: 9, showHidden: true })).not.toContain(SECRET);
  return error as Error;
}

describe('a reboot command', () => {
  test('gets its arguments filled in, and no shell reads them', async () => {
    const record = join(folder, 'arguments');
    const reboot = sh(`printf '%s\\n' "$@" > ${record}`, '{cluster}/{node}', '{providerId}', '\\{node}', '$HOME *');
    await provider({ reboot }).machines.reboot(withId('metal://$(id); {node}'), call());
    expect(readFileSync(record, 'utf8')).toBe('qa/n1\nmetal://$(id); {node}\n{node}\n$HOME *\n');
  });

  test.each([
    [[join(folder, 'absent'), SECRET], 'could not be started (program not found)'],
    [[notExecutable], 'could not be started (not executable)'],
    [[join(notExecutable, 'below')], 'could not be started (ENOTDIR)'],
    [['true', `${SECRET}\0`], 'could not be started'],
    [sh(`${folder}/absent`), 'exited with code 127'],
    [sh(notExecutable), 'exited with code 126'],
  ])('that cannot start is a definite refusal (%#)', async (reboot, why) => {
    const error = await failureOf(provider({ reboot }).machines.reboot(withId(), call()));
    expect(error).toBeInstanceOf(RefusedError);
    expect(error).toMatchObject({ transient: false, message: expect.stringContaining(`qa.provider.reboot ${why}`) });
  });

  test.each([
    [`echo ${SECRET}; echo ${SECRET} >&2; exit 255`, 20_000, 'exited with code 255'],
    ['kill -KILL $$', 20_000, 'was ended by SIGKILL'],
    ['trap "exit 0" TERM; sleep 60', 200, 'did not finish within 200ms'],
  ])('that ran and failed may still have rebooted the node: %s', async (script, timeout, why) => {
    const error = await failureOf(provider({ reboot: sh(script), timeout }).machines.reboot(withId(), call()));
    expect(error.constructor).toBe(Error);
    expect(error.message).toContain(why);
  });

  test('that needs a provider ID is not run without a usable one', async () => {
    const { machines } = provider({ reboot: ['true', '{providerId}'] });
    expect(machines.obstacle?.(withId('metal://1'))).toBeUndefined();
    expect(machines.obstacle?.(withId())).toMatchObject({ subject: 'n1', permanent: true });
    await expect(machines.reboot(withId(), call())).rejects.toThrow(RefusedError);
    await expect(machines.reboot(withId('--all'), call())).rejects.toThrow(RefusedError);
  });

  test('is not started after a cancellation', async () => {
    const reboot = ['touch', join(folder, 'late')];
    await expect(provider({ reboot }).machines.reboot(withId(), call(AbortSignal.abort('stop')))).rejects.toBe('stop');
    expect(existsSync(join(folder, 'late'))).toBe(false);
  });

  test.each(['cancelled', 'timed out'])('ends with all that it started when it is %s', async (how) => {
    const record = join(folder, how.replace(' ', '-'));
    const stubborn = `trap "" TERM; echo $$ >> ${record}; exec sleep 60`;
    const script = `require('child_process').spawn('sh', ['-c', '${stubborn}'], { detached: true })`;
    const reboot = sh('sh -c "$1" & "$2" -e "$3" & sh -c "$1"', stubborn, process.execPath, script);
    const cancel = new AbortController();
    const timeout = how === 'cancelled' ? 60_000 : 3000;
    const failure = failureOf(provider({ reboot, timeout }).machines.reboot(withId(), call(cancel.signal)));
    const pids = () => readFileSync(record, 'utf8').trim().split('\n');
    await expect.poll(pids, { timeout: 10_000 }).toHaveLength(3);
    if (how === 'cancelled') cancel.abort(new Error('cancelled'));
    expect((await failure).message).toContain(how === 'cancelled' ? how : 'did not finish');
    await expect.poll(() => pids().filter(isRunning), { timeout: 10_000 }).toEqual([]);
  });
});

function isRunning(pid: string): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

describe('the supply of nodes', () => {
  const add = (script: string) =>
    provider({ addNode: sh(script, '{node}'), removeNode: ['true'] }).supply?.add(withId(), '', call());

  test('exists only with both commands', () => {
    expect(provider({ addNode: ['true'] }).supply).toBeUndefined();
  });

  test('takes the name from the last line of any amount of output', async () => {
    expect(await add(`yes ${SECRET} | head -c 5000000; printf '\\n%s-spare.lab\\r\\n\\n' "$1"`)).toBe('n1-spare.lab');
  });

  test('does not wait for a child that keeps the output open', async () => {
    const name = await add('sleep 60 & echo spare-$!');
    const pid = name?.slice('spare-'.length) ?? '';
    expect(isRunning(pid)).toBe(true);
    process.kill(Number(pid));
  });

  test.each(['true', 'echo "$1"', `echo Token: ${SECRET}`])('refuses the name from `%s`, as sent', async (script) => {
    expect(await failureOf(add(script))).toBeInstanceOf(PermanentError);
  });

  test('removes the added node, and gives up only on a program that cannot start', async () => {
    const remove = (removeNode: string[]) =>
      provider({ addNode: ['true'], removeNode }).supply?.remove({ name: 'spare' }, '', call());
    await remove(['touch', join(folder, '{node}')]);
    expect(existsSync(join(folder, 'spare'))).toBe(true);
    expect((await failureOf(remove(['false']))).constructor).toBe(Error);
    expect(await failureOf(remove([notExecutable]))).toBeInstanceOf(PermanentError);
  });
});

test('a diagnosis looks for each program without running it', async () => {
  const settings = { reboot: ['touch', join(folder, 'diagnosed')], addNode: [notExecutable], removeNode: [folder] };
  const findings = await provider(settings).diagnose?.([], call());
  expect(findings?.map(({ status }) => status)).toEqual(['ok', 'failed', 'failed']);
  expect(JSON.stringify(findings)).not.toContain(SECRET);
  expect(existsSync(join(folder, 'diagnosed'))).toBe(false);
});
