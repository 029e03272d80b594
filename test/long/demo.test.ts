import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { listen, shut } from '../../sandbox/loopback.js';
import { findProgram } from '../../worker/programs/find.js';
import { startCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { liveProcesses } from '../support/processes.js';

async function pathWithServers() {
  const programs = await Promise.all((['temporal', 'etcd', 'kube-apiserver'] as const).map((it) => findProgram(it)));
  return [...programs.map(dirname), process.env.PATH].join(delimiter);
}

it('the cve demo wastes one reboot on a patch that changes nothing, and ends with every kernel new', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const env = { PATH: await pathWithServers(), TMPDIR: cwd };

  const { code, output } = await startCli(['demo', '--scenario', 'cve'], { cwd, env }).finished;

  expect(code, output).toBe(0);
  expect(output).toMatch(/ok +still due +the run halted after 1 wasted reboot/);
  expect(output).toMatch(/ok +kernels +5 of 5 nodes run 6\.8\.0-52-generic/);
}, 240_000);

it("the crash demo ends well, reaches nothing of the user's, and leaves nothing behind", async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  let contacts = 0;
  const usersServer = createServer().on('connection', () => contacts++);
  const address = `127.0.0.1:${await listen(usersServer)}`;
  onTestFinished(() => shut(usersServer));
  const env = {
    PATH: await pathWithServers(),
    TMPDIR: cwd,
    TEMPORAL_ADDRESS: address,
    TEMPORAL_NAMESPACE: 'production',
    https_proxy: `http://${address}`,
    AWS_ENDPOINT_URL_EC2: `http://${address}`,
    SLIPWAY_STATE_DIR: join(cwd, 'state'),
  };

  const demo = startCli(['demo', '--scenario', 'crash'], { cwd, env });
  await demo.says(/slipway worker[\s\S]*slipway maintain/);
  const groups = liveProcesses().flatMap(({ parent, pid }) => (parent === demo.pid ? pid : []));
  const { code, output } = await demo.finished;

  expect(code, output).toBe(0);
  expect(output).toMatch(/Temporal UI +http:\/\/127\.0\.0\.1:\d+/);
  expect(output).toMatch(/ok +EC2 +1 RebootInstances call/);
  expect(output).toMatch(/ok +prod +1 reboot, .* 3 of 3 nodes in service/);
  expect(output).toMatch(/ok +traffic +[1-9]\d+ requests sent, 0 failed/);
  expect(contacts).toBe(0);
  expect(readdirSync(cwd)).toEqual([]);
  expect(groups.length).toBeGreaterThan(5);
  await eventually(() => !liveProcesses().some(({ group }) => groups.includes(group)));
}, 150_000);
