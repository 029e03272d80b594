import fc from 'fast-check';
import { expect, it } from 'vitest';
import { digestsOf } from '../../../activities/cluster/preview.js';
import { firesAt } from '../../../core/fleet/cron.js';
import { defaultFleet } from '../../../core/fleet/parse.js';
import { abridge, bytesOf, clip, MEMO_BYTES, paged } from '../../../core/run/limits.js';
import { satisfies } from '../../../core/run/same-work.js';
import { faultIn, UNSIGNED } from '../../../core/run/shape.js';
import { runRequest } from '../../../core/run/shapes.js';
import { selectionOf } from '../../../core/run/work.js';
import { signing, verifying } from '../../../worker/trust/codec.js';
import * as messages from '../../../workflows/messages.js';

const request = { kind: 'rollout', fleet: 'acme', selection: {}, overrides: [], requestedBy: { name: 'me' } };

it.each([
  [{ kind: 'Rollout' }, /kind must be one of: rollout, maintain/],
  [{ cluster: ['dev'] }, /request.cluster is unknown. Did you mean "clusters"/],
  [{ clusters: [] }, /clusters is empty/],
  [{ selection: { nodes: 'n1' } }, /nodes must be a list/],
  [{ hold: 'yes' }, /hold must be true or false/],
  [{ overrides: ['approval'] }, /overrides\[0\] must be one of/],
  [{ reason: 'x'.repeat(2001) }, /reason must be text of 0 to 2000/],
  [{ requestedBy: null }, /requestedBy must be an object/],
])('names the fault in request %#', (change, fault) => {
  expect(faultIn([request], { request: runRequest })).toBeUndefined();
  expect(faultIn([{ ...request, ...change }], { request: runRequest })).toMatch(fault);
});

it.each([
  ['rollout', { node: ['n1'] }, /selection.node: unknown key. Did you mean "nodes"/],
  ['rollout', { selector: '' }, /it is empty/],
  ['rollout', { uptimeOver: 0 }, /not a duration above zero/],
  ['maintain', {}, /must name its nodes/],
])('refuses a %s of %j', (kind, selection, fault) => {
  expect(() => selectionOf({ kind, selection } as never)).toThrow(fault);
});

it('reads a stored selection and a typed one alike', () => {
  for (const uptimeOver of [86_400_000, '1d']) {
    const selection = { uptimeOver, rebootRequired: true };
    expect(selectionOf({ kind: 'rollout', selection } as never)).toEqual({ ...selection, uptimeOver: 86_400_000 });
  }
});

it('has a shape for every update, and for every signal that carries anything', () => {
  const named = (type: string) => Object.values(messages).flatMap((it) => (it.type === type ? it.name : []));
  expect(Object.keys(messages.ORDERS).sort()).toEqual(named('update').sort());
  expect([...Object.keys(messages.SIGNALS), 'holdBack'].sort()).toEqual(named('signal').sort());
});

it('fits any text and any list into a memo, and leaves alone what fits', () => {
  const text = fc
    .tuple(fc.string({ unit: 'binary', maxLength: 5 }), fc.nat(900))
    .map(([it, times]) => it.repeat(times));
  const property = fc.property(text, fc.nat(60), (message, length) => {
    const problems = Array.from({ length }, (_, index) => ({ node: `n${index}`, message }));
    const status = { total: length, problems, inFlight: problems };
    expect(bytesOf(abridge(status))).toBeLessThanOrEqual(MEMO_BYTES);
    expect(abridge(status) === status).toBe(bytesOf(status) <= MEMO_BYTES);
    expect(bytesOf(clip(message, 390))).toBeLessThanOrEqual(390);
    expect(paged(problems).flat()).toHaveLength(length);
    expect(paged(problems).filter((page) => bytesOf(page) > MEMO_BYTES)).toEqual([]);
  });
  fc.assert(property, { seed: 17, numRuns: 40 });
});

const work = { beforeReboot: ['patch'], afterReboot: [] };
it.each([
  [{}, true],
  [{ work: { ...work, afterReboot: ['test'] } }, true],
  [{ work: undefined }, false],
  [{ mode: 'release' }, false],
  [{ outcome: 'quarantined' }, false],
  [{ reboot: 'no' }, false],
  [{ identity: 'other' }, false],
  [{ finishedAt: '2027-01-01T09:59:59Z' }, false],
])('counts a maintenance with %j as the one that was asked for: %s', (change, expected) => {
  const record = { mode: 'reboot', outcome: 'done', reboot: 'confirmed', finishedAt: '2027-01-01T10:01:00Z', work };
  const wish = { since: '2027-01-01T10:00:00Z', identity: 'ours', work };
  expect(satisfies({ ...record, identity: 'ours', ...change } as never, wish)).toBe(expected);
});

it('tells which part of a fleet file differs, wherever the file lies', () => {
  const at = (folder: string, program: string, provider?: object) => {
    const hooks = { patch: { type: 'command', command: [`${folder}/${program}`] } };
    return digestsOf(
      { ...defaultFleet({ name: 'dev', context: folder, provider } as never), folder, hooks } as never,
      'dev',
    );
  };
  expect(at('/home/ops', 'patch')).toEqual(at('/etc/slipway', 'patch'));
  expect(at('/etc', 'patch').hooks).not.toBe(at('/etc', 'other').hooks);
  expect(at('/etc', 'patch', { type: 'aws' }).provider).not.toBe(at('/etc', 'patch', { type: 'pod' }).provider);
});

it('believes a payload only with its key, its content and its workflow', async () => {
  const keyring = { key: 'k'.repeat(64), payloads: {}, executions: [] };
  const context = { type: 'workflow', namespace: 'default', workflowId: 'acme/a' } as const;
  const plain = { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('1') };
  const [signed = plain] = await signing(keyring).encode([plain], context);
  const read = async (payload: object, change = {}, key = keyring.key) => {
    const [decoded] = await verifying({ ...keyring, key }).decode([payload], { ...context, ...change });
    return JSON.parse(Buffer.from(decoded?.data ?? []).toString());
  };
  expect(await read(signed)).toBe(1);
  expect(await read(signed, { workflowId: 'acme/a-2027-01-01T03:00:00Z' })).toBe(1);
  expect(await read(plain)).toBe(UNSIGNED);
  expect(await read({ ...signed, data: Buffer.from('2') })).toBe(UNSIGNED);
  expect(await read(signed, { workflowId: 'acme/b' })).toBe(UNSIGNED);
  expect(await read(signed, {}, 'other')).toBe(UNSIGNED);
  await expect(read(signed, { type: 'activity' })).rejects.toThrow(/not signed/);
});

it.each([
  ['0 3 * * 7', 'Europe/Zurich', '2027-01-03T02:00:00Z', true],
  ['0 3 * * sun', 'UTC', '2027-01-03T02:00:00Z', false],
  ['0 9 8-14 * tue', 'UTC', '2027-01-05T09:00:00Z', false],
  ['@daily', 'America/New_York', '2027-01-03T05:00:00Z', true],
  ['@every 12h/1h', 'UTC', '2027-01-03T13:00:00Z', true],
  ['*/5 * * * *', 'UTC', '2027-01-03T13:05:01Z', false],
])('knows whether "%s" in %s fires at %s', (cron, zone, at, expected) => {
  expect(firesAt(cron, zone, Date.parse(at))).toBe(expected);
});
