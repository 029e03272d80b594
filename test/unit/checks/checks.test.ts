import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkGate, type HookSubject, runHook } from '../../../activities/checks/index.js';
import { PermanentError } from '../../../core/errors.js';
import type { Gate, Hook } from '../../../core/fleet/model.js';

const SECRET = 'hunter2';
const SUBJECT: HookSubject = { fleet: 'acme', cluster: 'qa', node: 'n1', phase: 'beforeReboot', run: 'acme/run/7' };
const NEVER = new AbortController().signal;
const timeout = 20_000;
const secretEndpoint = { urlFromEnv: 'CHECK_URL', tokenFromEnv: 'CHECK_TOKEN', timeout };

afterEach(() => vi.unstubAllEnvs());

/** Starts a server, and puts its URL and a token in the environment. */
async function serve(answer: (response: ServerResponse) => void) {
  const requests: { method?: string; url?: string; headers: IncomingHttpHeaders; body: string }[] = [];
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    requests.push({ method, url, headers, body: await text(request) });
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  vi.stubEnv('CHECK_URL', `${origin}/${SECRET}/?key=k`);
  vi.stubEnv('CHECK_TOKEN', `${SECRET}\n`);
  return { requests, server, origin };
}

const status =
  (code: number, body = SECRET) =>
  (response: ServerResponse) =>
    response.writeHead(code, { location: '/elsewhere' }).end(body);

async function verdictOf(gate: Gate): Promise<string> {
  const result = await checkGate('g', gate, { fleet: 'acme', cluster: 'qa' }, NEVER);
  expect(JSON.stringify(result)).not.toMatch(/hunter2|127\.0/);
  return result.passed ? 'passed' : `${result.errored ? 'errored' : 'failed'} ${result.why}`;
}

async function hookFailure(hook: Hook): Promise<string> {
  const error = await runHook('patch', hook, SUBJECT, NEVER).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(PermanentError);
  expect(inspect(error, { depth: 9 })).not.toMatch(/hunter2|127\.0/);
  return error.message;
}

describe('keepOutput', () => {
  const command = (ending: string) => ['sh', '-c', `seq 5000; sleep 0.2; echo "E: no space" >&2; ${ending}`];
  const failureOf = (hook: Hook) => runHook('patch', hook, SUBJECT, NEVER).catch(({ message }) => message);

  test("keeps the last 4 KB of a command's two streams, however it ends", async () => {
    const hook = { type: 'command', timeout, keepOutput: true } as const;
    const output = await runHook('patch', { ...hook, command: command('exit 0') }, SUBJECT, NEVER);
    expect(output).toMatch(/^[\d\n]{4070,4085}E: no space$/);
    expect(await failureOf({ ...hook, command: command('exit 100') })).toMatch(/code 100.*5000\nE: no space/s);
    const slow = { ...hook, command: command('sleep 60'), timeout: 2000 };
    expect(await failureOf(slow)).toMatch(/did not finish.*E: no space/s);
    expect(await verdictOf({ ...hook, command: command('exit 1') })).toMatch(/^failed .*E: no space/s);
  });

  test('keeps the body of an answer', async () => {
    await serve(status(503, 'the queue is full'));
    const kept = { ...secretEndpoint, keepOutput: true };
    expect(await failureOf({ type: 'http', ...kept })).toContain('the queue is full');
    expect(await verdictOf({ type: 'http', ...kept })).toContain('the queue is full');
    expect(await verdictOf({ type: 'prometheus', query: 'up', ...kept })).toContain('the queue is full');
  });

  test('is named by a failure that lacks it', async () => {
    await serve(status(503));
    for (const check of [
      { type: 'http', ...secretEndpoint },
      { type: 'command', command: ['false'], timeout },
    ] as const) {
      expect(await hookFailure(check)).toContain('hooks.patch.keepOutput');
      expect(await verdictOf(check)).toContain('gates.g.keepOutput');
    }
  });
});

describe('a hook', () => {
  test('runs its command with the subject filled in', async () => {
    const command = ['test', '{fleet} {cluster} {node} {phase} {run}', '=', 'acme qa n1 beforeReboot acme/run/7'];
    await expect(runHook('patch', { type: 'command', command, timeout }, SUBJECT, NEVER)).resolves.toBeUndefined();
  });

  test('fails with the exit code of its command', async () => {
    const message = await hookFailure({ type: 'command', command: ['sh', '-c', `echo ${SECRET}; exit 3`], timeout });
    expect(message).toContain('n1: the beforeReboot hook patch exited with code 3.');
  });

  test('posts the subject, with a key that only a repeat shares', async () => {
    const { requests } = await serve(status(204));
    const hook: Hook = { type: 'http', ...secretEndpoint };
    for (const subject of [SUBJECT, SUBJECT, { ...SUBJECT, node: 'n2' }]) await runHook('patch', hook, subject, NEVER);
    await runHook('scan', hook, SUBJECT, NEVER);
    expect(requests[0]).toMatchObject({
      method: 'POST',
      url: `/${SECRET}/?key=k`,
      headers: { authorization: `Bearer ${SECRET}`, 'content-type': 'application/json' },
      body: JSON.stringify(SUBJECT),
    });
    const keys = requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3]);
  });

  test.each([500, 307])('fails on status %i, after one request', async (code) => {
    const { requests } = await serve(status(code));
    expect(await hookFailure({ type: 'http', ...secretEndpoint })).toContain(`status ${code}`);
    expect(requests).toHaveLength(1);
  });

  test('fails when its URL does not answer in time', async () => {
    await serve(() => {});
    expect(await hookFailure({ type: 'http', ...secretEndpoint, timeout: 100 })).toContain(
      'did not answer within 100ms',
    );
  });
});

describe('a gate', () => {
  test.each([
    [['test', '{fleet}/{cluster}', '=', 'acme/qa'], timeout, /^passed/],
    [['sh', '-c', `echo ${SECRET}; exit 1`], timeout, /^failed Gate g exited with code 1/],
    [['sh', '-c', `no-such-${SECRET}`], timeout, /^errored .* 127/],
    [[`no-such-${SECRET}`], timeout, /^errored .* not found/],
    [['sleep', '60'], 100, /^errored .* did not finish/],
  ])('with the command %j and %i ms is %s', async (command, timeout, verdict) => {
    expect(await verdictOf({ type: 'command', command, timeout })).toMatch(verdict);
  });

  test.each([
    [200, /^passed/],
    [302, /^failed .* follows no redirect/],
    [503, /^failed .* status 503/],
  ])('whose URL answers %i is %s', async (code, verdict) => {
    await serve(status(code));
    expect(await verdictOf({ type: 'http', ...secretEndpoint })).toMatch(verdict);
  });

  test.each([
    ['CHECK_URL', '', 'CHECK_URL is not set'],
    ['CHECK_URL', `example/${SECRET}`, 'CHECK_URL does not hold an http'],
    ['CHECK_TOKEN', undefined, 'CHECK_TOKEN is not set'],
    ['CHECK_TOKEN', `${SECRET}\nmore`, 'CHECK_TOKEN holds a space'],
  ])('errors without a request when %s is %j', async (name, value, why) => {
    const { requests } = await serve(status(200));
    vi.stubEnv(name, value);
    expect(await verdictOf({ type: 'http', ...secretEndpoint })).toContain(
      `errored Gate g could not be checked: ${why}`,
    );
    expect(requests).toEqual([]);
  });

  test('errors when the connection breaks', async () => {
    await serve((response) => response.destroy());
    expect(await verdictOf({ type: 'http', ...secretEndpoint })).toMatch(/^errored .*ECONNRESET/);
  });

  test('goes through the proxy that the environment names, and times out on a silent one', async () => {
    const { server, origin } = await serve(status(200));
    const tunnels: unknown[] = [];
    server.on('connect', ({ url }, socket) => {
      tunnels.push(url);
      onTestFinished(() => void socket.destroy());
    });
    for (const name of ['https_proxy', 'npm_config_https_proxy']) vi.stubEnv(name, origin);
    for (const name of ['no_proxy', 'NO_PROXY', 'npm_config_no_proxy']) vi.stubEnv(name, '');
    expect(await verdictOf({ type: 'http', url: 'https://gate.invalid', timeout: 300 })).toContain('did not answer');
    await expect.poll(() => tunnels).toEqual(['gate.invalid:443']);
  });
});

test('a cancelled hook or gate throws the cancellation, and no verdict', async () => {
  const { requests } = await serve(() => {});
  const cancel = new AbortController();
  const checks: Hook[] = [
    { type: 'http', ...secretEndpoint },
    { type: 'command', command: ['sleep', '60'], timeout },
  ];
  const results = Promise.allSettled(
    checks.flatMap((check) => [
      runHook('h', check, SUBJECT, cancel.signal),
      checkGate('g', check, { ...SUBJECT }, cancel.signal),
    ]),
  );
  await expect.poll(() => requests, { timeout }).toHaveLength(2);
  cancel.abort('stop');
  expect(await results).toEqual(Array(4).fill({ status: 'rejected', reason: 'stop' }));
});

describe('a Prometheus gate', () => {
  const gate: Gate = { type: 'prometheus', query: 'a{b="c&d"} + 1 < bool 2', ...secretEndpoint };
  const result = (resultType: string, result: unknown) => ({ status: 'success', data: { resultType, result } });
  const vector = (...values: string[]) =>
    result(
      'vector',
      values.map((value) => ({ metric: { job: SECRET }, value: [1.5, value] })),
    );

  test('sends an instant query below the path of its URL', async () => {
    const { requests, origin } = await serve(status(200, JSON.stringify(vector('1'))));
    await verdictOf(gate);
    const { pathname, searchParams } = new URL(requests[0]?.url ?? '', origin);
    expect([pathname, Object.fromEntries(searchParams)]).toEqual([
      `/${SECRET}/api/v1/query`,
      { key: 'k', query: gate.query },
    ]);
  });

  test.each<[string, number, unknown, RegExp]>([
    ['all ones', 200, vector('1', '1'), /^passed/],
    ['a scalar one', 200, result('scalar', [1.5, '1']), /^passed/],
    ['a note on style', 200, { ...vector('1'), warnings: ['PromQL info: metric might not be a counter'] }, /^passed/],
    ['one zero', 200, vector('1', '0'), /^failed .* 1 of 2 samples/],
    ['no data', 200, vector(), /^errored .* no data/],
    ['a plain value', 200, vector('0.3'), /^errored .* bool/],
    ['NaN', 200, vector('NaN'), /^errored/],
    ['partial data', 200, { ...vector('1'), warnings: [`store ${SECRET} is down`] }, /^errored .* may be missing/],
    ['a range', 200, result('matrix', []), /^errored .* not an instant vector/],
    ['a login page', 200, `<html>${SECRET}`, /^errored .* Check the URL/],
    ['an endless answer', 200, 'x'.repeat(17 * 2 ** 20), /^errored .* larger than/],
    ['a bad query', 400, { status: 'error', error: SECRET }, /^errored .* refused/],
    ['an outage', 503, vector('1'), /^errored .* 503/],
  ])('judges %s', async (_, code, body, verdict) => {
    await serve(status(code, typeof body === 'string' ? body : JSON.stringify(body)));
    expect(await verdictOf(gate)).toMatch(verdict);
  });
});
