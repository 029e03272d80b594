import { readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { HOUR, MINUTE, SECOND } from '../../../core/duration.js';
import { defaultFleet, IGNORED_KEY, parseFleet } from '../../../core/fleet/parse.js';
import { fleetFile } from '../../../core/fleet/schema/file.js';
import { REGISTRY } from '../../../providers/registry.js';

const ACME = readFileSync(new URL('acme.yaml', import.meta.url), 'utf8');
const read = (text: string | Buffer) => parseFleet(Buffer.from(text), '/etc/slipway/slipway.yaml', REGISTRY);
const withCluster = (cluster: string, rest = '') => read(`version: 1\nname: f\n${rest}\nclusters:\n  a: ${cluster}`);

describe('a fleet file', () => {
  test('gives clusters, stages, schedules and notifications', () => {
    const fleet = read(ACME);
    expect(fleet.stages).toEqual([
      { name: 'dev', clusters: ['dev'], canary: 0, soak: HOUR, approval: false },
      { name: 'qa', clusters: ['qa'], canary: 0, soak: 24 * HOUR, approval: false },
      { name: 'prod', clusters: ['prod'], canary: 1, soak: 0, approval: true },
    ]);
    expect(fleet.clusters.prod).toMatchObject({
      windows: [{ days: ['fri', 'sat'], start: '22:00', end: '04:00', timezone: 'Europe/Zurich' }],
      freezes: [{ from: '2026-12-20', through: '2027-01-04', timezone: 'Europe/Zurich', reason: 'year end' }],
    });
    expect(fleet.clusters.qa?.provider).toMatchObject({
      reboot: ['/opt/bin/power-cycle', '{node}'],
      timeout: 5 * MINUTE,
    });
    expect(fleet.schedules).toEqual([{ name: 'monthly', cron: '0 9 1 * *', timezone: 'Europe/Zurich', select: {} }]);
    expect(fleet.notifications).toEqual([{ type: 'webhook', urlFromEnv: 'OPS_WEBHOOK' }]);
  });

  test('that names only a cluster gets every default, like no file at all', () => {
    const fleet = read('version: 1\nname: default\nclusters:\n  a:\npolicy:\nstages:\n');
    expect(fleet).toEqual(defaultFleet({ name: 'a' }));
    expect(fleet.stages).toEqual([{ name: 'all', clusters: ['a'], canary: 0, soak: 0, approval: false }]);
    expect(fleet.clusters.a?.policy).toMatchObject({
      action: 'reboot',
      maxUnavailable: 1,
      drain: { timeout: 15 * MINUTE, remedies: [], allowUnmanagedPods: false },
      reboot: { timeout: 20 * MINUTE },
    });
  });

  test('fills in the defaults of optional parts', () => {
    const fleet = withCluster(
      '{provider: {type: pod}, memoryGuard: {}, inventory: , windows: [{start: 0:00, end: 24:00, timezone: utc}]}',
      'hooks: {h: {type: command, command: [x]}}\ngates: {g: {type: http, url: "http://x"}}',
    );
    expect(fleet.clusters.a).toMatchObject({
      provider: { image: 'busybox:1.37.0', namespace: 'kube-system' },
      memoryGuard: { interval: 30 * SECOND, selector: 'kubernetes.io/os=windows', availableBelow: '10%', samples: 3 },
      inventory: { interval: 5 * MINUTE },
      windows: [{ days: { length: 7 }, start: '00:00', end: '00:00', timezone: 'UTC' }],
    });
    expect([fleet.hooks.h?.timeout, fleet.gates.g?.timeout]).toEqual([10 * MINUTE, 30 * SECOND]);
  });

  test('merges policies key by key from fleet to stage to cluster, and replaces lists', () => {
    const fleet = withCluster(
      '{policy: {drain: {remedies: []}, maxUnavailable: 25%}}',
      `policy: {notice: 1h, maxUnavailable: 2, drain: {timeout: 1m, volumeTimeout: 3m, remedies: [add-node]}}
stages: [{name: s, clusters: [a], policy: {maxUnavailable: 3, drain: {timeout: 2m}}}]`,
    );
    expect(fleet.clusters.a?.policy).toMatchObject({
      notice: HOUR,
      maxUnavailable: '25%',
      drain: { timeout: 2 * MINUTE, volumeTimeout: 3 * MINUTE, remedies: [] },
    });
  });

  test('resolves paths against its own folder, and leaves bare programs to PATH', () => {
    const fleet = withCluster(
      '{kubeconfig: ../k, provider: {type: command, reboot: [bin/x, ./y], addNode: [ssh], removeNode: [~/z]}}',
      'hooks: {h: {type: command, command: [./h]}}\ngates: {g: {type: command, command: [/opt/My Tools/g]}}',
    );
    expect(fleet).toMatchObject({
      clusters: {
        a: {
          kubeconfig: '/etc/k',
          provider: { reboot: ['/etc/slipway/bin/x', './y'], addNode: ['ssh'], removeNode: [`${homedir()}/z`] },
        },
      },
      hooks: { h: { command: ['/etc/slipway/h'] } },
      gates: { g: { command: ['/opt/My Tools/g'] } },
    });
  });

  test('keeps text that looks like a number as it was typed', () => {
    const fleet = withCluster(
      '{context: 007, policy: {reboot: {expectKernel: 5.10}}, provider: {type: command, reboot: [true, 0x10]}}',
    );
    expect(fleet.clusters.a).toMatchObject({
      context: '007',
      policy: { reboot: { expectKernel: '5.10' } },
      provider: { reboot: ['true', '0x10'] },
    });
  });

  test('lets a thousand clusters share an anchor, with their own keys winning', () => {
    const clusters = Array.from({ length: 1000 }, (_, n) => `  c${n}: {context: own, <<: [*one, *two]}`).join('\n');
    const anchors = 'x-a: &one {context: x, ledgerNamespace: one}\nx-b: &two {ledgerNamespace: two, kubeconfig: /k}';
    const fleet = read(`version: 1\nname: f\n${anchors}\nclusters:\n${clusters}`);
    expect(fleet.clusters.c999).toMatchObject({ context: 'own', ledgerNamespace: 'one', kubeconfig: '/k' });
  });

  test.each([
    ['a quoted merge key, as in JSON', '{"<<": {context: x}}', ''],
    ['two merge keys', '{<<: *one, <<: {kubeconfig: /k}}', 'x-a: &one {context: x}'],
    ['an alias of a list of maps', '{<<: *both}', 'x-a: &both [{context: x}, {context: y}]'],
    ['a map that merges another', '{<<: *outer}', 'x-a: &outer {<<: {context: x}}'],
    ['an anchor whose name is used again', '{<<: *one}\nx-b: &one text', 'x-a: &one {context: x}'],
  ])('merges with %s', (_, cluster, anchors) => {
    expect(withCluster(cluster, anchors).clusters.a?.context).toBe('x');
  });

  test.each(['{1.10: , 1.1: , 010: }', '!!set {1.10, 1.1, 010}'])('keeps the names in %s as typed', (clusters) => {
    expect(Object.keys(read(`version: 1\nname: f\nclusters: ${clusters}`).clusters)).toEqual(['1.10', '1.1', '010']);
  });

  test.each<[string, string | Buffer]>([
    ['a byte order mark', `\uFEFF${ACME}`],
    ['CRLF', ACME.replaceAll('\n', '\r\n')],
    ['CR', ACME.replaceAll('\n', '\r')],
    ['UTF-16LE', Buffer.from(`\uFEFF${ACME}`, 'utf16le')],
    ['UTF-16LE without a mark', Buffer.from(ACME, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\uFEFF${ACME}`, 'utf16le').swap16()],
    ['UTF-16BE without a mark', Buffer.from(ACME, 'utf16le').swap16()],
    ['JSON with tabs', JSON.stringify({ $schema: 'slipway.schema.json', ...parse(ACME) }, null, '\t')],
    ['document markers', `---\n${ACME}---\n`],
    ['YAML 1.1 and bare times', `%YAML 1.1\n---\n${ACME.replace('"22:00"', '22:00').replace('true', 'yes')}`],
    ['other names for days', ACME.replace('[fri, sat]', '[Fri, saturday]')],
    [
      'other spellings of durations',
      ACME.replace('24h', '1d').replace('1h}', '59m60s}').replace('wait: 0s', 'wait: 0'),
    ],
    ['a zone in lower case', ACME.replaceAll('Europe/Zurich', 'europe/zurich')],
  ])('means the same with %s', (_, variant) => {
    expect(read(variant)).toEqual(read(ACME));
  });
});

test('with no file, any context name can name the cluster', () => {
  const name = 'arn:aws:eks:eu-west-1:111122223333:cluster/prod';
  const fleet = defaultFleet({ name, context: name, provider: { type: 'aws' } });
  expect(fleet.clusters[name]).toMatchObject({ name, context: name, provider: { type: 'aws' } });
  expect(fleet.stages[0]?.clusters).toEqual([name]);
});

const EXAMPLES = new URL('../../../examples/', import.meta.url);

test.each(readdirSync(EXAMPLES).filter((file) => file.endsWith('.yaml')))('the example %s loads', (file) => {
  expect(parseFleet(readFileSync(new URL(file, EXAMPLES)), file, REGISTRY).stages).not.toEqual([]);
});

/** For editors. It knows keys and types; `parseFleet` checks more. */
const JSON_SCHEMA = {
  title: 'Slipway fleet file',
  ...z.toJSONSchema(fleetFile(REGISTRY), { io: 'input', target: 'draft-7' }),
  patternProperties: { [IGNORED_KEY.source]: { description: 'Ignored by Slipway.' } },
};

test('the stored JSON Schema is the one that the validator gives', async () => {
  await expect(`${JSON.stringify(JSON_SCHEMA, null, 2)}\n`).toMatchFileSnapshot('../../../slipway.schema.json');
});

test('the manual names every key', () => {
  const manual = readFileSync(new URL('../../../docs/fleet-file.md', import.meta.url), 'utf8');
  const keys: string[] = [];
  JSON.stringify(JSON_SCHEMA, (key, value) => {
    if (key === 'properties') keys.push(...Object.keys(value));
    return value;
  });
  expect(keys).toContain('volumeTimeout');
  expect(keys.filter((key) => !new RegExp(`[\`.]${key}[\`.]`).test(manual))).toEqual([]);
});
