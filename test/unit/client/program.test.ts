import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import { expect, it, onTestFinished, vi } from 'vitest';
import { buildProgram } from '../../../client/cli/program.js';
import { startCli } from '../../support/cli.js';

const commandsOf = (parent: Command): Command[] =>
  parent.commands.flatMap((command) => (command.commands.length > 0 ? commandsOf(command) : command));

it.each([
  ['plan', '--help'],
  ['help', 'plan'],
  ['rollout', '--help'],
])('offers the criteria for %s %s', async (...args) => {
  const command = commandsOf(await buildProgram(args)).find((each) => args.includes(each.name()));
  expect(command?.helpInformation()).toMatch(/--selector.*--kernel-older-than.*--needs-reboot.*--uptime-over/s);
});

// A command finds its code by name, which the compiler cannot check. Each gets as far as looking at its -f.
it('has code for every command', async () => {
  vi.stubEnv('KUBECONFIG', '/missing/kubeconfig');
  for (const command of commandsOf(await buildProgram([]))) {
    const names = [command.parent?.parent && command.parent.name(), command.name()].filter(Boolean);
    const values = command.registeredArguments.filter(({ required }) => required).map(() => 'x');
    const reason = names.join(' ') === 'freeze add' ? ['--reason', 'x'] : [];
    const args = [...names, ...values, ...reason, '-f', '/missing/slipway.yaml'];
    const run = (await buildProgram(args)).parseAsync(args, { from: 'user' });
    await expect(run, args.join(' ')).rejects.toThrow(/no fleet file \/missing|Leave out -f|no context/);
  }
});

/** In a file of the bundle, esbuild puts each module under a comment with its path. */
const modulesIn = (url: string) =>
  (url.startsWith('file:') && readFileSync(fileURLToPath(url), 'utf8').match(/(?<=^\/\/ )\S+\.[cm]?js$/gm)) || [];

it.each([
  ['--help', /node_modules\/(?!commander)/],
  ['status', /@temporalio\/worker|@aws-sdk|@azure|@kubernetes|activities\/cluster|proxy-agent|node-fetch/],
])('%s loads nothing that it does not need', async (argument, needless) => {
  const cwd = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const coverage = join(cwd, 'coverage');
  await startCli([argument], { cwd, env: { NODE_V8_COVERAGE: coverage } }).finished;

  const { result } = JSON.parse(readFileSync(join(coverage, readdirSync(coverage)[0]), 'utf8'));
  const loaded: string[] = result.flatMap(({ url }) => [url, ...modulesIn(url)]);
  expect(loaded).toContainEqual(expect.stringContaining('cli/program.js'));
  expect(loaded.filter((url) => needless.test(url))).toEqual([]);
});
