import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFailed, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import type { Node } from '../../core/objects/kinds.js';
import { bootIdOf, isReady } from '../../core/objects/nodes.js';
import type { Haproxy } from '../../sandbox/haproxy/index.js';
import { startVirtualCluster, type VirtualCluster } from '../../sandbox/virtual/cluster.js';
import type { Guest } from '../../sandbox/virtual/guest.js';
import { CONTAINER_IMAGE, KERNEL_UPDATE } from '../../sandbox/virtual/image.js';
import { findProgram } from '../../worker/programs/find.js';
import { startCli } from '../support/cli.js';
import { eventually } from '../support/eventually.js';
import { useTemporal } from '../support/temporal.js';
import { openShop, PATIENTLY, readyOn, startCustomers, untilServing, whoAnswers } from './shop.js';

const temporal = useTemporal();
const folder = mkdtempSync(join(tmpdir(), 'fleet-'));
let cluster: VirtualCluster;
let haproxy: Haproxy;

const nodeOf = ({ name }: Guest) => cluster.api.get<Node>(`/api/v1/nodes/${name}`);
const boots = () => Promise.all(cluster.guests.map((guest) => guest.boots()));
const slipway = (...args: string[]) => startCli(args, { cwd: folder, env: { TEMPORAL_ADDRESS: temporal.address } });

async function startWorker(...args: string[]) {
  const worker = slipway('worker', ...args);
  await eventually(() => worker.seen.output.includes('Worker started'), PATIENTLY);
  onTestFailed(() => console.log(worker.seen.output));
  return worker;
}

function startShopping() {
  const customers = startCustomers(haproxy);
  onTestFinished(async () => void (await customers.stop()));
  return customers;
}

beforeAll(async () => {
  cluster = await startVirtualCluster(['a', 'b']);
  console.log(`The guests have booted, under ${cluster.accelerator === 'kvm' ? 'KVM' : 'software emulation'}.`);
  haproxy = await openShop(cluster);
  const metal = {
    kubeconfig: cluster.kubeconfig,
    provider: { type: 'pod', image: CONTAINER_IMAGE },
    balancers: [{ type: 'haproxy', sockets: [haproxy.socket] }],
  };
  const fleet = { version: 1, name: 'shop', clusters: { metal } };
  const patch = { type: 'node', command: ['dpkg', '--install', KERNEL_UPDATE], timeout: '30m', keepOutput: true };
  const command = { command: ['grep', '-q', 'restart', '/run/reboot-required'] };
  const files = {
    'slipway.yaml': fleet,
    'patching.yaml': { ...fleet, hooks: { patch }, policy: { hooks: { beforeReboot: ['patch'] } } },
    'command.yaml': { ...fleet, policy: { reboot: { required: command } } },
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), stringify(content));
});

beforeEach(async () => {
  onTestFailed(() => {
    for (const guest of cluster.guests) console.log(`The console of ${guest.name}:\n${guest.console()}`);
  });
  for (const guest of cluster.guests) await untilServing(cluster, haproxy, guest);
});

afterAll(async () => {
  await haproxy?.stop();
  await cluster?.stop();
});

describe('two Debian guests behind HAProxy', () => {
  it('are each rebooted once by a rollout whose worker is killed, and no request fails', async () => {
    const before = await boots();
    const doomed = await startWorker();
    const customers = startShopping();
    const rollout = slipway('rollout', '--yes', '-o', 'json');

    const isGoingDown = (guest: Guest) => guest.console().includes('reboot: Restarting system');
    await eventually(() => cluster.guests.some(isGoingDown) || rollout.seen.stdout, PATIENTLY);
    await doomed.kill('SIGKILL');
    const worker = await startWorker();
    const { code, stdout, output } = await rollout.finished;
    expect(code, output).toBe(0);

    // Nothing is waited for here: done must mean that all is well already.
    for (const guest of cluster.guests) {
      expect(await haproxy.stat(`web/${guest.name}`)).toMatchObject({ status: 'UP' });
      expect(await readyOn(cluster, guest)).toEqual(['agent', 'web']);
      const node = await nodeOf(guest);
      expect(bootIdOf(node)).toBe(await guest.run('cat /proc/sys/kernel/random/boot_id'));
      expect([node.spec.unschedulable, node.spec.taints]).toEqual([undefined, undefined]);
    }
    const { sent, slow, failures } = await customers.stop();
    console.log(`With Slipway, ${failures.length} of ${sent} requests failed; ${slow} of those sent were slow.`);
    expect(failures).toEqual([]);
    expect(slow).toBeGreaterThan(4);
    expect(await whoAnswers(haproxy)).toEqual(['a', 'b']);
    expect(await boots()).toEqual(before.map((count) => count + 1));
    expect(JSON.parse(stdout).stages[0].clusters[0].nodes).toMatchObject([{ state: 'done' }, { state: 'done' }]);
    expect(await cluster.api.list('/api/v1/namespaces/kube-system/pods')).toEqual([]);
    expect(output + worker.seen.output).not.toMatch(/\w+Warning:/);
  });

  it('are told apart by their uptime, as their own kernels count it', async () => {
    const uptimes = await Promise.all(
      cluster.guests.map((guest) => guest.run('cut -d. -f1 /proc/uptime').then(Number)),
    );
    const longest = Math.max(...uptimes);
    // Its kubelet started well after this, so only the time of the boot itself chooses the guest.
    const { stdout } = await slipway('plan', '--uptime-over', `${longest - 3}s`, '-o', 'json').finished;
    expect(JSON.parse(stdout).clusters[0].nodes).toMatchObject([
      { name: cluster.guests[uptimes.indexOf(longest)].name },
    ]);
  });

  it('include one whose sentinel alone is set, which a hook gives a newer kernel', async () => {
    const [fine, due] = cluster.guests;
    const [before, old] = [await boots(), await due.run('uname -r')];
    const newer = (await due.run(`dpkg-deb --field ${KERNEL_UPDATE} Package`)).replace('linux-image-', '');
    const report = async (...args: string[]) => {
      const { code, stdout } = await slipway('report', ...args, '-o', 'json').finished;
      return [code, JSON.parse(stdout).nodes.map((node) => node.why ?? node.due)];
    };
    const byKernel = ['--kernel-older-than', newer, '--node', due.name];
    await due.run('echo "System restart required" > /var/run/reboot-required');

    expect(await report('--reboot-required')).toEqual([3, [false, true]]);
    expect(await report(...byKernel)).toEqual([3, [false, true]]);
    // Where the file is missing, grep ends with 2, which is an error and no answer.
    expect(await report('--reboot-required', '-f', 'command.yaml')).toEqual([
      3,
      [expect.stringContaining('code 2'), true],
    ]);

    await startWorker('-f', 'patching.yaml');
    const customers = startShopping();
    const rollout = slipway('rollout', '--reboot-required', '-f', 'patching.yaml', '--yes', '-o', 'json');
    const { code, stdout, output } = await rollout.finished;
    expect(code, output).toBe(0);

    expect(JSON.parse(stdout).stages[0].clusters[0].nodes).toMatchObject([
      {
        name: due.name,
        state: 'done',
        record: { outputs: [{ output: expect.stringContaining(`Setting up linux-image-${newer}`) }] },
      },
    ]);
    expect([await fine.run('uname -r'), await due.run('uname -r')]).toEqual([old, newer]);
    expect(await boots()).toEqual([before[0], before[1] + 1]);
    expect((await customers.stop()).failures).toEqual([]);
    expect(await report('--reboot-required')).toEqual([0, [false, false]]);
    expect(await report(...byKernel)).toEqual([0, [false, false]]);
    expect(await cluster.api.list('/api/v1/namespaces/kube-system/pods')).toEqual([]);
  });

  it('lose requests to a plain drain and reboot', async () => {
    const kubectl = execa({ env: { KUBECONFIG: cluster.kubeconfig, HOME: folder } });
    const program = await findProgram('kubectl');
    const customers = startShopping();
    for (const guest of cluster.guests) {
      const bootId = bootIdOf(await nodeOf(guest));
      await kubectl(program, ['drain', guest.name, '--ignore-daemonsets']);
      await guest.run('systemd-run --on-active=1 --timer-property=AccuracySec=1 reboot');
      await eventually(() => nodeOf(guest).then((node) => bootIdOf(node) !== bootId && isReady(node)), PATIENTLY);
      await kubectl(program, ['uncordon', guest.name]);
      await untilServing(cluster, haproxy, guest);
    }
    const { sent, failed } = await customers.stop();
    console.log(`With kubectl drain, ${failed} of ${sent} requests failed.`);
    expect(failed).toBeGreaterThan(0);
  });

  it('include one whose disk is full, which is rebooted although its kubelet refuses ordinary pods', async () => {
    const [guest] = cluster.guests;
    const before = await guest.boots();
    const isShortOfDisk = async () =>
      (await nodeOf(guest)).status?.conditions?.some(
        ({ type, status }) => type === 'DiskPressure' && status === 'True',
      );
    // Debian empties /tmp at each boot, so a reboot is the cure.
    await guest.run('fallocate -l $(($(df --output=avail / | tail -1) - 100000))K /tmp/ballast');
    await eventually(isShortOfDisk, PATIENTLY);

    await startWorker();
    const { code, output } = await slipway('maintain', guest.name, '--yes').finished;
    expect(code, output).toBe(0);
    expect(await guest.boots()).toBe(before + 1);
    expect(await isShortOfDisk()).toBe(false);
  });
});
