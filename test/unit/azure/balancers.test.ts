import { afterEach, describe, expect, it, vi } from 'vitest';
import { EXCLUDE_LABEL } from '../../../core/objects/nodes.js';
import { azureScene, call } from '../../support/azure.js';

const LIST = /^GET .*loadBalancers$/;

afterEach(() => vi.useRealTimers());

describe('Azure backend pools', () => {
  it.each([
    ['aks', 'nic'],
    ['aks', 'ip'],
    ['flexible', 'nic'],
    ['single', 'ip'],
  ] as const)('show a machine (%s) leave and rejoin (by %s), with no write', async (kind, membership) => {
    const { azure, pool, node, nodes, balancers } = await azureScene({ kind, membership, nodes: 11 });
    const subject = node(1);
    const targets = await balancers.find(subject, call);
    expect(targets).toMatchObject([{ balancer: 'kubernetes/kubernetes', healthy: true, lastHealthy: false }]);

    subject.metadata.labels = { [EXCLUDE_LABEL]: 'true' };
    await balancers.deregister(subject, targets, call);
    pool.loadBalancer?.reconcile(nodes);
    expect(await balancers.states(subject, targets, call)).toEqual(['absent']);

    subject.metadata.labels = {};
    await balancers.register(subject, targets, call);
    pool.loadBalancer?.reconcile(nodes);
    expect(await balancers.states(subject, targets, call)).toEqual(['unhealthy']);
    vi.setSystemTime(Date.now() + 1000);
    expect(await balancers.states(subject, targets, call)).toEqual(['healthy']);
    expect(azure.callsTo(/^(?!GET)\w+ \/subscriptions/)).toEqual([]);
  });

  it('mark their last member, which the cloud controller leaves in', async () => {
    const { pool, node, nodes, balancers } = await azureScene({ nodes: 1 });
    const targets = await balancers.find(node(), call);
    expect(targets).toMatchObject([{ lastHealthy: true }]);
    node().metadata.labels = { [EXCLUDE_LABEL]: 'true' };
    pool.loadBalancer?.reconcile(nodes);
    expect(await balancers.states(node(), targets, call)).not.toEqual(['absent']);
  });

  it("give a newcomer's probe time to pass before a last member may leave", async () => {
    const { pool, node, nodes, balancers } = await azureScene({ nodes: 1 });
    await balancers.find(node(), call);
    await pool.resize(2);
    pool.loadBalancer?.reconcile(nodes);
    vi.setSystemTime(Date.now() + 60_000);
    const asked = performance.now();
    expect(await balancers.find(node(), call)).toMatchObject([{ lastHealthy: false }]);
    expect(performance.now() - asked).toBeGreaterThanOrEqual(990);
  });

  it("are not confused with another cluster's, which uses the same addresses", async () => {
    const { azure, site, pool, node, nodes, balancers } = await azureScene({ membership: 'ip', nodes: 1 });
    const other = await azure.addPool(site, { name: 'other', membership: 'ip', nodes: 1, app: 'default/web' });
    node(1).status = node(0).status;
    other.loadBalancer?.reconcile(nodes);
    const targets = await balancers.find(node(0), call);
    expect(targets.map(({ id }) => id)).toEqual([expect.stringContaining(pool.groupId.toLowerCase())]);
  });

  it('are read once for a whole cluster, through every page', async () => {
    const { azure, nodes, balancers } = await azureScene({ kind: 'flexible', nodes: 30 });
    azure.behaviour.pageSize = 10;
    const found = await Promise.all([...nodes, ...nodes].map((node) => balancers.find(node, call)));
    expect(found.map((targets) => targets.length)).toEqual(Array(60).fill(1));
    expect(azure.callsTo(/virtualMachines$/)).toHaveLength(3);
    expect(azure.callsTo(LIST)).toHaveLength(2);
  });

  it('are read again after throttling and a 5xx, no sooner than Azure allows', async () => {
    const { azure, node, balancers } = await azureScene();
    azure.inject({ on: LIST, status: 429, retryAfter: 1 });
    azure.inject({ on: LIST, status: 502 });
    expect(await balancers.find(node(), call)).toHaveLength(1);
    const [throttled, next] = azure.callsTo(LIST);
    expect((next?.at ?? 0) - (throttled?.at ?? 0)).toBeGreaterThanOrEqual(990);
  });

  it.each([
    [500, 'Azure answered 500'],
    [403, 'Azure answered 403'],
    [404, 'Azure answered 404'],
    [200, "the answer is not Azure's"],
  ])('never turn a lasting %i without a list into a state', async (status, message) => {
    const { azure, node, balancers } = await azureScene();
    const targets = await balancers.find(node(), call);
    azure.inject({ on: LIST, status, times: Infinity });
    await expect(balancers.states(node(), targets, call)).rejects.toThrow(message);
  });

  it('report a balancer that is gone', async () => {
    const { pool, node, balancers } = await azureScene();
    const targets = await balancers.find(node(), call);
    await pool.loadBalancer?.balancer.close();
    pool.loadBalancer = undefined;
    expect(await balancers.states(node(), targets, call)).toEqual(['deleted']);
  });

  it("show a change of a probe's settings", async () => {
    const { pool, nodes, balancers, newProvider } = await azureScene();
    expect(await balancers.probes?.(nodes, call)).toEqual({
      'kubernetes/web-TCP-80': 'Tcp :30080 every 1s, threshold 1',
    });
    Object.assign(pool.loadBalancer?.probe ?? {}, { protocol: 'Http', requestPath: '/' });
    expect(await newProvider().balancers.probes?.(nodes, call)).toEqual({
      'kubernetes/web-TCP-80': 'Http :30080/ every 1s, threshold 1',
    });
  });
});
