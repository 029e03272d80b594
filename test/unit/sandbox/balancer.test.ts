import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Balancer } from '../../../sandbox/balancer.js';
import { startTraffic } from '../../../sandbox/traffic.js';

const PATIENT = { timeout: 10_000, interval: 10 };

async function backend(name: string) {
  let up = true;
  const server = createServer((request, response) => (up ? response.end(name) : request.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const stop = () => {
    up = false;
  };
  return { name, port: () => (server.address() as AddressInfo).port, stop };
}

async function twoTargets() {
  const balancer = await Balancer.start({ checkInterval: 50, failedChecks: 6, registrationDelay: 50, drainTime: 600 });
  onTestFinished(() => balancer.close());
  const [a, b] = await Promise.all([backend('a'), backend('b')]);
  balancer.register(a, 80);
  balancer.register(b, 80);
  const reaches = (name: string, state: string) => expect.poll(() => balancer.state(name, 80), PATIENT).toBe(state);
  await Promise.all([reaches('a', 'healthy'), reaches('b', 'healthy')]);
  const traffic = startTraffic(balancer.url, 2);
  onTestFinished(async () => void (await traffic.stop()));
  return { balancer, a, traffic, reaches };
}

describe('the sandbox balancer', () => {
  it('fails no request when a target stops after its drain, and records each state', async () => {
    const { balancer, a, traffic, reaches } = await twoTargets();
    balancer.deregister('a', 80);
    await reaches('a', 'absent');
    a.stop();
    const { sent } = traffic.counts;
    await expect.poll(() => traffic.counts.sent, PATIENT).toBeGreaterThan(sent + 10);
    expect(traffic.failures).toEqual([]);
    const states = balancer.changes.filter(({ name }) => name === 'a').map(({ state }) => state);
    expect(states).toEqual(['initial', 'healthy', 'draining', 'absent']);
  });

  it('fails requests when a target stops while it is draining', async () => {
    const { balancer, a, traffic } = await twoTargets();
    balancer.timing.drainTime = 60_000;
    balancer.deregister('a', 80);
    a.stop();
    await expect.poll(() => traffic.failures[0]?.cause, PATIENT).toBe('502 a did not answer');
  });

  it('fails requests until its checks notice a dead target, and none after', async () => {
    const { balancer, a, traffic, reaches } = await twoTargets();
    a.stop();
    await reaches('a', 'unhealthy');
    expect(traffic.counts.failed).toBeGreaterThan(0);
    const answers = await Promise.all([1, 2, 3, 4].map(async () => (await fetch(balancer.url)).text()));
    expect(answers).toEqual(['b', 'b', 'b', 'b']);
  });

  it('calls off a drain when the target is registered again', async () => {
    const { balancer, a, reaches } = await twoTargets();
    balancer.deregister('a', 80);
    balancer.deregister('b', 80);
    balancer.register(a, 80);
    await reaches('b', 'absent');
    await reaches('a', 'healthy');
  });
});
