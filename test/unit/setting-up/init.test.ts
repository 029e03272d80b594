import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { parseFleet } from '../../../core/fleet/parse.js';
import { starterClusters, starterFile } from '../../../core/fleet/starter.js';
import { declared, REGISTRY } from '../../../providers/registry.js';
import { startCli } from '../../support/cli.js';

const fileFor = (contexts: string[]) => starterFile(starterClusters(contexts, declared('contextName')), 'schema.json');
const load = (text: string) => parseFleet(Buffer.from(text), 'slipway.yaml', REGISTRY);

it.each([
  ['arn:aws:eks:eu-west-1:111122223333:cluster/Shop_Prod', 'shop-prod', 'prod'],
  ['ops@staging.eu-west-1.eksctl.io', 'staging', 'qa'],
  ['gke_acme-prod_europe-west6_shop', 'shop', 'prod'],
  ['default/api-qa-example-com:6443/kube:admin', 'api-qa-example-com', 'qa'],
  ['dev@prod1', 'prod1', 'prod'],
  ['aks-non-prod', 'aks-non-prod', 'qa'],
  ['kind-kind', 'kind-kind', 'dev'],
  ['products-device', 'products-device', 'other'],
  ['Zürich', 'zurich', 'other'],
  ['本番', 'cluster', 'other'],
])('context %s becomes cluster %s in stage %s', (context, name, stage) => {
  expect(starterClusters([context], declared('contextName'))).toEqual([{ context, name, stage }]);
});

it('puts production last, and asks for an approval wherever a cluster may be production', () => {
  const { stages } = load(fileFor(['a@prod', 'b@prod', 'blue', 'test', 'dev']));
  expect(stages.map(({ clusters, approval }) => [clusters, approval])).toEqual([
    [['dev'], false],
    [['test'], false],
    [['blue'], true],
    [['prod', 'prod-2'], true],
  ]);
});

it('writes a file that loads and keeps every context, whatever they are called', () => {
  const awkward = fc.constantFrom('null', 'No', '007', '1e3', '__proto__', 'constructor', 'a', 'A', 'a-2', 'a: #b');
  const context = fc.oneof(awkward, fc.string({ unit: 'binary' }), fc.string({ size: 'large', maxLength: 200 }));
  const contexts = fc.uniqueArray(
    context.filter((name) => name !== '' && name === name.trim()),
    { minLength: 1 },
  );
  const property = fc.property(contexts, (names) => {
    const loaded = Object.values(load(fileFor(names)).clusters).map((cluster) => cluster.context);
    expect(loaded.sort()).toEqual(names.toSorted());
  });
  fc.assert(property, { seed: 9, numRuns: 200 });
});

it('has examples that load once their comment signs are gone', () => {
  const text = fileFor(['dev']).replace(/# (provider: { type: command|windows:| {2}- { days|loadBalancers:)/g, '$1');
  expect(load(text).clusters.dev).toMatchObject({
    provider: { type: 'command' },
    windows: [{ start: '22:00' }],
    policy: { loadBalancers: { wait: 60_000 } },
  });
});

it('writes once, never overwrites, and prints on request', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const KUBECONFIG = join(cwd, 'config');
  const init = (...args: string[]) => startCli(['init', ...args], { cwd, env: { KUBECONFIG } }).finished;
  const path = join(cwd, 'slipway.yaml');
  writeFileSync(KUBECONFIG, JSON.stringify({ contexts: [{ name: 'admin@prod', context: {} }] }));

  expect(await init()).toMatchObject({ code: 0, stdout: expect.stringContaining('a guess') });
  expect((await init('-f', '-')).stdout).toBe(readFileSync(path, 'utf8'));
  writeFileSync(path, 'mine');
  expect(await init()).toMatchObject({ code: 2, stderr: expect.stringContaining('exists') });
  expect(readFileSync(path, 'utf8')).toBe('mine');
}, 30_000);
