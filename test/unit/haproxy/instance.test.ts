import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { HaproxyInstance } from '../../../providers/haproxy/index.js';
import { freePort } from '../../../worker/programs/ports.js';
import { eventually } from '../../support/eventually.js';
import { CHECK, startOrigin, useHaproxy } from '../../support/haproxy.js';

const node = { metadata: { name: 'a' }, status: { addresses: [{ type: 'InternalIP', address: '127.0.0.2' }] } };

async function scene({ more = [], socket = 'socket' } = {}) {
  const origin = await startOrigin();
  const lines = (extra = '') => ({ web: ['option httpchk', ...more, `server a ${origin.address} ${CHECK} ${extra}`] });
  const haproxy = await useHaproxy(lines());
  await haproxy.reaches('web/a', 'UP');
  const instance = new HaproxyInstance(haproxy[socket]);
  const targets = await instance.find(node);
  /** One round of the wait for the drain. */
  const look = async () => {
    await instance.deregister(node, targets);
    return (await instance.states(node, targets))[0];
  };
  const drained = () => eventually(async () => (await look()) === 'absent');
  return { origin, lines, haproxy, instance, targets, look, drained };
}

it.each(['socket', 'tcpSocket', 'masterSocket'])('finds servers by name or address through its %s', async (socket) => {
  const { address } = await startOrigin();
  const haproxy = await useHaproxy({
    shared: [`server A ${address}`, `server b ${address} backup`],
    alone: ['server slot1 127.0.0.2:30080', `server b ${address} disabled`, `server c ${address} weight 0`],
    off: [`server a ${address} disabled`],
    other: [`server ab ${address}`],
  });
  expect(await new HaproxyInstance(haproxy[socket]).find(node)).toMatchObject([
    { id: 'shared/A', lastHealthy: false, departing: undefined },
    { id: 'alone/slot1', port: 30080, lastHealthy: true },
    { id: 'off/a', healthy: false, departing: true },
  ]);
});

it('lets an open request end, even where maintenance would cut it', async () => {
  const { origin, haproxy, look, drained } = await scene({ more: ['default-server on-marked-down shutdown-sessions'] });
  const slow = fetch(`${haproxy.url('web')}/slow`);
  await origin.busy();
  expect([await look(), await look(), await haproxy.status('web/a')]).toEqual(['draining', 'draining', 'DRAIN']);
  origin.finish();
  expect((await slow).status).toBe(200);
  await drained();
  expect(await haproxy.status('web/a')).toBe('MAINT');
});

it('shuts out sticky clients that keep a draining server busy', async () => {
  const { origin, haproxy, look } = await scene({ more: ['cookie to insert', 'default-server cookie a'] });
  const slow = fetch(`${haproxy.url('web')}/slow`);
  await origin.busy();
  await look();
  const sticky = async () => (await fetch(haproxy.url('web'), { headers: { cookie: 'to=a' } })).status;
  expect(await sticky()).toBe(200);
  await eventually(async () => (await look()) === 'draining' && (await sticky()) === 503);
  origin.finish();
  expect((await slow).status).toBe(200);
});

it.each(['masterSocket', 'socket'])(
  'waits, on its %s, for a request in a process from before a reload',
  async (socket) => {
    const { origin, haproxy, look, drained } = await scene({ socket });
    const slow = fetch(`${haproxy.url('web')}/slow`);
    await origin.busy();
    await look();
    await haproxy.reload();
    await look();
    expect([await look(), await haproxy.status('web/a')]).toEqual(['draining', 'MAINT']);
    origin.finish();
    expect((await slow).status).toBe(200);
    if (socket === 'masterSocket') await drained();
  },
);

it('does not wait for a reloaded process that it had seen empty', async () => {
  const { haproxy, look, drained } = await scene();
  await drained();
  await haproxy.reload();
  await look();
  expect(await look()).toBe('absent');
});

it('sends nothing to a returning server until its checks have passed', async () => {
  const { origin, haproxy, instance, targets, drained } = await scene();
  await drained();
  origin.sick = true;
  await instance.register(node, targets);
  expect(await haproxy.status('web/a')).toMatch(/^DOWN/);
  expect(await instance.states(node, targets)).toEqual(['unhealthy']);
  origin.sick = false;
  await eventually(async () => (await instance.states(node, targets))[0] === 'healthy');
});

it('leaves a server off that a new configuration disables', async () => {
  const { lines, haproxy, instance, targets, drained } = await scene();
  await drained();
  await haproxy.reload(lines('disabled'));
  await instance.register(node, targets);
  expect(await haproxy.status('web/a')).toBe('MAINT');
  expect(await instance.states(node, targets)).toEqual(['deleted']);
});

it('takes neither silence, a cut reply nor a weak socket for a drained server', async () => {
  const { haproxy, targets } = await scene();
  const whole = await haproxy.ask('show cli level;show info;show stat -1 4 -1;show servers state');
  const port = await freePort();
  const states = (socket: string) => new HaproxyInstance(socket).states(node, targets);
  await expect(states(`127.0.0.1:${port}`)).rejects.toThrow(/did not answer \(ECONNREFUSED\)/);
  const cut = createServer((client) => client.resume().end(whole.slice(0, whole.lastIndexOf('2 web'))));
  onTestFinished(() => void cut.close());
  await new Promise((resolve) => cut.listen(port, '127.0.0.1', resolve));
  await expect(states(`127.0.0.1:${port}`)).rejects.toThrow(/no whole answer/);
  await expect(states(haproxy.operatorSocket)).rejects.toThrow(/below level admin/);
});
