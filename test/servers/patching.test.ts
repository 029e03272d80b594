import { describe, expect, it } from 'vitest';
import type { Finding } from '../../client/doctor/finding.js';
import type { Pod } from '../../core/objects/kinds.js';
import { errandOf } from '../../core/objects/pods.js';
import { type Exit, simulateNodePods } from '../../sandbox/node-pods.js';
import { createServiceAccount } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { appearance, bootAgain, getNode, rebootCounts, writes } from '../support/records.js';
import { createScene, nodeIn, statesOf } from '../support/scene.js';
import { useTemporal } from '../support/temporal.js';

const cluster = useCluster();
const temporal = useTemporal();

const [OLD, FIXED] = ['6.12.74+deb13+1-amd64', '6.12.74+deb13+2-amd64'];
const PATCH = { type: 'node', command: ['upgrade', '$(HOME) $$', '{node}'], keepOutput: true };
const NEVER = new Promise<never>(() => {});

const addOld = (...names: string[]) => Promise.all(names.map((name) => cluster.machines.add({ name, kernel: OLD })));
const ourPods = async () => (await cluster.api.list<Pod>('/api/v1/pods')).filter(errandOf);
const scene = (file: object = {}) => createScene({ temporal, clusters: { prod: cluster }, file });
const patching = (patch: object = {}, policy: object = {}) => ({
  hooks: { patch: { ...PATCH, ...patch } },
  policy: { hooks: { beforeReboot: ['patch'] }, ...policy },
});

describe('a node that was chosen for a reason', () => {
  it('halts the run if it comes back still due, is maintained afresh on a retry, and is left alone once fixed', async () => {
    await addOld('a', 'b', 'c');
    const found = await appearance(cluster, 'a');
    let isMirrorCurrent = false;
    const commands: string[][] = [];
    simulateNodePods(cluster, {
      run(command, { behaviour }) {
        commands.push(command);
        if (isMirrorCurrent) behaviour.nextKernel = FIXED;
        return { code: 0, output: isMirrorCurrent ? '\x1b[1m1 upgraded\x1b[0m\r\n' : '0 upgraded\n' };
      },
    });
    const fleet = scene(patching());
    await fleet.worker();

    const halted = await fleet.rollout({ selection: { kernelOlderThan: FIXED } });
    expect(halted.state).toBe('halted');
    expect(nodeIn(halted, 'a')?.record).toMatchObject({
      outcome: 'failed',
      reasons: [{ code: 'still-due' }],
      message: expect.stringContaining(`its kernel ${OLD} is older than ${FIXED}`),
      outputs: [{ hook: 'patch', phase: 'beforeReboot', output: '0 upgraded' }],
    });
    expect(rebootCounts(cluster)).toEqual({ a: 1, b: 0, c: 0 });
    expect(await appearance(cluster, 'a')).toEqual(found);
    expect(JSON.stringify(fleet.logged)).toContain('0 upgraded');

    isMirrorCurrent = true;
    cluster.machines.get('c').behaviour.nextKernel = FIXED;
    cluster.machines.get('c').powerOff();
    await bootAgain(cluster, 'c');
    await fleet.slipway.run(halted.id).retry();
    const done = await fleet.result(halted.id);

    expect([done.state, statesOf(done)]).toEqual(['done', { a: 'done', b: 'done', c: 'done' }]);
    expect(rebootCounts(cluster)).toEqual({ a: 2, b: 1, c: 0 });
    expect(nodeIn(done, 'b')?.record?.outputs?.[0].output).toBe('1 upgraded');
    expect(nodeIn(done, 'c')?.record).toMatchObject({ reboot: 'no', reasons: [{ code: 'not-due' }] });
    expect(commands).toEqual(['a', 'a', 'b'].map((node) => ['upgrade', '$(HOME) $$', node]));
    expect(await ourPods()).toEqual([]);
  });

  it("is not let off by another run's reboot that has not fixed it", async () => {
    await addOld('a');
    const fleet = scene({ stages: [{ name: 'prod', clusters: ['prod'], approval: true }] });
    await fleet.worker();
    const run = await fleet.start({ selection: { kernelOlderThan: FIXED } });
    await fleet.until(run, ({ stages }) => stages[0]?.state === 'awaiting-approval');
    expect(statesOf(await fleet.maintain('a'))).toEqual({ a: 'done' });

    await fleet.slipway.run(run).approve();
    expect(nodeIn(await fleet.result(run), 'a')?.record?.reasons).toMatchObject([{ code: 'still-due' }]);
  });

  it('is still due while its sentinel says so, and not done while that cannot be told', async () => {
    await addOld('a');
    const answers = [1, 1, 1, 1, 2];
    simulateNodePods(cluster, { run: () => ({ code: answers.length > 1 ? Number(answers.shift()) : answers[0] }) });
    const required = { command: ['needs-restarting', 'planted-secret'], exitCode: 1 };
    const fleet = scene({ policy: { reboot: { required }, restore: { timeout: '3s' } } });
    await fleet.worker();
    const codeOf = async (run: string) => nodeIn(await fleet.result(run), 'a')?.record?.reasons[0]?.code;

    const run = await fleet.start({ selection: { rebootRequired: true } });
    expect(await codeOf(run)).toBe('still-due');
    const history = await temporal.client.workflow.getHandle(`${run}/prod`).fetchHistory();
    const payloads = JSON.stringify(history.events, (key, value) =>
      key === 'data' ? `${Buffer.from(value, 'base64')}` : value,
    );
    expect(payloads).toContain('maxUnavailable');
    expect(payloads).not.toContain('planted-secret');

    await fleet.slipway.run(run).retry();
    expect(await codeOf(run)).toBe('unjudged');

    answers[0] = 0;
    await fleet.slipway.run(run).retry();
    expect(await codeOf(run)).toBe('not-due');
    expect(rebootCounts(cluster)).toEqual({ a: 2 });
    expect(await ourPods()).toEqual([]);
  });
});

it('retry --reboot patches and reboots a quarantined node again, and it stays drained until it is right', async () => {
  const [machine] = await addOld('a', 'b');
  const exits: Exit[] = [{ code: 0 }, { code: 100, output: 'E: Unable to fetch' }, { code: 0 }];
  simulateNodePods(cluster, {
    run() {
      if (exits.length === 1) machine.behaviour.nextKernel = FIXED;
      return exits.shift() as Exit;
    },
  });
  const fleet = scene(patching({}, { reboot: { expectKernel: `>=${FIXED}` } }));
  await fleet.worker();
  const { id, ...first } = await fleet.maintain('a');
  expect(nodeIn({ id, ...first }, 'a')?.record?.message).toContain(`slipway retry ${id} a --reboot`);
  const run = fleet.slipway.run(id);
  await expect(run.retry({ reboot: true })).rejects.toThrow('is for one quarantined node');
  await expect(run.retry({ node: 'b', reboot: true })).rejects.toThrow('b is not quarantined');

  await run.retry({ node: 'a', reboot: true });
  expect(nodeIn(await run.result(), 'a')?.record).toMatchObject({
    outcome: 'quarantined',
    message: expect.stringMatching(/exited with code 100.*E: Unable to fetch/),
  });
  expect(machine.reboots).toHaveLength(1);

  const { code, output } = await fleet.cli('retry', id, 'a', '--reboot', '--yes');
  expect(code, output).toBe(0);
  expect(machine.reboots).toHaveLength(2);
  expect((await getNode(cluster, 'a')).status?.nodeInfo?.kernelVersion).toBe(FIXED);
  const uncordons = (await writes(cluster)).filter(({ body }) => body?.spec?.unschedulable === false);
  expect(uncordons.map(({ time }) => time > machine.reboots[1])).toEqual([true]);
  expect(await ourPods()).toEqual([]);
});

describe('a hook on the node', () => {
  it("is neither killed nor doubled by its worker's death", async () => {
    const [machine] = await addOld('a');
    let finish: ((exit: Exit) => void) | undefined;
    simulateNodePods(cluster, { run: () => new Promise((resolve) => (finish = resolve)) });
    const fleet = scene(patching());
    const doomed = await fleet.workerProcess();
    const run = await fleet.startMaintaining(['a']);
    await eventually(() => finish, { timeout: 60_000 });
    await doomed.kill('SIGKILL');
    const reading = cluster.faults.hold({ method: 'GET', path: /\/pods\/slipway-hook/ });
    await fleet.worker();
    await reading.reached;
    reading.release();
    expect(machine.reboots).toEqual([]);
    finish?.({ code: 0 });

    expect(statesOf(await fleet.result(run))).toEqual({ a: 'done' });
    const ofPods = (await writes(cluster)).filter(({ resource, dryRun }) => resource === 'pods' && !dryRun);
    expect(ofPods.map(({ verb, time }) => [verb, time > machine.reboots[0]])).toEqual([
      ['create', false],
      ['delete', true],
    ]);
  });

  it('that fails, overruns or is aborted says so, reboots nothing, and is gone before the uncordon', async () => {
    await addOld('a');
    await cluster.machines.add({ name: 'win', os: 'windows' });
    let exit: Exit | Promise<Exit> = { code: 100, output: 'planted-output' };
    simulateNodePods(cluster, { run: () => exit });
    const fleet = scene({
      ...patching({ keepOutput: false }),
      hooks: { patch: { ...PATCH, keepOutput: false, timeout: '3s' } },
    });
    await fleet.worker();
    const messageOf = async (node: string) => nodeIn(await fleet.maintain(node), node)?.record?.message;

    expect(await messageOf('win')).toContain('hook patch runs only on Linux nodes');
    expect(await messageOf('a')).toMatch(/exited with code 100\. .*hooks\.patch\.keepOutput/);
    expect(JSON.stringify(fleet.logged)).not.toContain('planted-output');
    exit = NEVER;
    expect(await messageOf('a')).toContain('did not finish within 3s');

    const run = await fleet.startMaintaining(['a']);
    await eventually(async () => (await ourPods())[0]?.status?.phase === 'Running', { timeout: 30_000 });
    const abortedAt = Date.now();
    await fleet.slipway.run(run).abort();
    expect(statesOf(await fleet.result(run))).toEqual({ a: 'aborted' });
    const since = (await writes(cluster)).filter(({ time }) => time > abortedAt);
    const uncordon = since.findIndex(({ body }) => body?.spec?.unschedulable === false);
    expect(since.slice(0, uncordon)).toContainEqual(expect.objectContaining({ verb: 'delete', resource: 'pods' }));
    expect(rebootCounts(cluster)).toEqual({ a: 0, win: 0 });
    expect(await ourPods()).toEqual([]);
  });
});

describe('--reboot-required', () => {
  it('asks 20 nodes at a time without privilege, and leaves no pod, even after Ctrl-C or a kill', async () => {
    await addOld(...Array.from({ length: 23 }, (_, index) => `n${index}`));
    await cluster.machines.add({ name: 'win', os: 'windows' });
    let isStuck = true;
    simulateNodePods(cluster, {
      hasFile: (path, { name }) => (isStuck ? NEVER : path === '/var/run/reboot-required' && name === 'n7'),
    });
    const fleet = scene();

    const stuck = fleet.spawn(['plan', '--reboot-required']);
    const probes = await eventually(
      async () => {
        const pods = await ourPods();
        return pods.length >= 20 && pods.every(({ status }) => status?.phase === 'Running') && pods;
      },
      { timeout: 60_000 },
    );
    expect(probes).toHaveLength(20);
    expect(probes[0].spec).toMatchObject({
      volumes: [{ hostPath: { path: '/var/run' } }],
      containers: [{ volumeMounts: [{ readOnly: true }], securityContext: { runAsNonRoot: true } }],
    });
    expect(JSON.stringify(probes[0].spec)).not.toMatch(/privileged|hostPID|hostNetwork|kube-api-access/);
    await stuck.kill('SIGINT');
    expect(await ourPods()).toEqual([]);

    isStuck = false;
    const reading = cluster.faults.hold({ method: 'GET', path: /\/pods\/slipway-probe/ });
    const killed = fleet.spawn(['plan', 'n1', '--reboot-required']);
    await reading.reached;
    await killed.kill('SIGKILL');
    reading.drop();
    const endOf = ([pod]: Pod[]) => Date.parse(pod.status?.containerStatuses?.[0].state.terminated?.finishedAt);
    await eventually(async () => Date.now() > endOf(await ourPods()) + 6000, { timeout: 30_000 });

    const { code, stdout } = await fleet.cli('plan', '--reboot-required');
    expect(stdout).toContain('prod: 1 ready, 1 cannot be judged');
    expect(stdout).toMatch(/ready +n7 .*kernel 6\.12\.74\+deb13\+1-amd64/);
    expect(code).toBe(3);
    expect(await ourPods()).toEqual([]);
  });

  it('judges no node without its rights, and doctor names them', async () => {
    await addOld('a', 'b');
    const token = await createServiceAccount(cluster, 'reader', [
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
    ]);
    const prod = { kubeconfig: cluster.kubeconfigFor(token), nodePods: { namespace: 'default' } };
    const fleet = scene({ ...patching({}, { reboot: { required: { file: '/run/x' } } }), clusters: { prod } });

    const [plan, doctor] = await Promise.all([
      fleet.cli('plan', '--reboot-required', '-o', 'json'),
      fleet.cli('doctor', '-o', 'json'),
    ]);
    expect(JSON.parse(plan.stdout).clusters[0]).toMatchObject({
      nodes: [],
      unjudged: [{ nodes: ['a', 'b'], why: expect.stringContaining('add node-pods to rbac.features') }],
    });
    const failed = JSON.parse(doctor.stdout).clusters[0].findings.filter(({ status }: Finding) => status === 'failed');
    expect(failed.map(({ check }: Finding) => check)).toEqual(
      expect.arrayContaining(['Rights for node-pods', 'Probe pod', 'Hook pod']),
    );
  });
});
