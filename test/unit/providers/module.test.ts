import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { PermanentError, RefusedError, UsageError } from '../../../core/errors.js';
import { loadProvider } from '../../../providers/registry.js';
import { readFleetFile } from '../../../worker/fleet-file.js';

const NODE = { metadata: { name: 'n1' }, spec: {} };
const TARGET = { balancer: 'edge', id: 'edge/n1', drainTime: 0, healthy: true };

function load(source: string | undefined, settings = '') {
  const folder = mkdtempSync(join(tmpdir(), 'slipway-module-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  if (source !== undefined) writeFileSync(join(folder, 'power.mjs'), source);
  const file = join(folder, 'slipway.yaml');
  const provider = `{type: module, path: ./power.mjs, ${settings}}`;
  writeFileSync(file, `version: 1\nname: f\nx-site: &site {row: 2}\nclusters:\n  lab: {provider: ${provider}}`);
  return loadProvider(readFleetFile(file).clusters.lab.provider, { cluster: 'lab', env: {} });
}

const giving = (provider: string) => `export default (options, errors) => (${provider})`;
const withBalancers = (methods: string) =>
  giving(`{machines: {reboot() {}}, balancers: {find() {}, deregister() {}, states() {}, register() {}, ${methods}}}`);

it.each([
  [
    'options: {rack: 4, bay: "4", dry: false, bmc: [a, 1.5], <<: *site}',
    { rack: 4, bay: '4', dry: false, bmc: ['a', 1.5], row: 2 },
  ],
  ['options: ', {}],
  ['', {}],
])('a module is given the options of `%s` with the types that YAML gives them', async (settings, options) => {
  const { machines } = await load(giving('{machines: {reboot: () => JSON.stringify(options)}}'), settings);
  expect(JSON.parse(await machines.reboot(NODE))).toEqual(options);
});

it.each([
  [undefined, 'does not exist'],
  ['export default (', 'cannot be loaded'],
  ['import "no-such-package"', 'no-such-package'],
  ['export const provider = () => ({})', 'has no function as its default export'],
  ['export default {machines: {reboot() {}}}', 'has no function as its default export'],
  ['export default () => { throw new Error("no rack") }', 'failed to make its provider: no rack'],
  ['export default () => {}', 'it must be an object'],
  [giving('{}'), 'machines must be an object'],
  [giving('{machines: {reboot: "ssh"}}'), 'machines.reboot must be a function'],
  [giving('{machines: {reboot() {}, rebootAllowance: "5m"}}'), 'rebootAllowance must be a number of milliseconds'],
  [giving('{machines: {reboot() {}}, balancers: {find() {}}}'), 'balancers.states must be a function'],
  [giving('{machines: {reboot() {}}, balancer: {}}'), 'Did you mean "balancers"?'],
])('the module %j is refused by name: %s', async (source, cause) => {
  const error = await load(source).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(/^clusters\.lab\.provider: the module \/.*power\.mjs /);
  expect(error.message).toContain(cause);
});

it('a module may give an instance of a class, and take its time', async () => {
  const power = 'class Power { #site = "lab"; reboot(node) { return this.#site + node.metadata.name } }';
  const { machines } = await load(`${power}; export default async () => ({machines: new Power()})`);
  expect(await machines.reboot(NODE)).toBe('labn1');
});

it('a module can refuse without importing Slipway', async () => {
  const reboot = 'reboot() { throw new errors.RefusedError("busy", {transient: true}) }';
  const { machines } = await load(giving(`{machines: {${reboot}}}`));
  await expect(machines.reboot(NODE)).rejects.toBeInstanceOf(RefusedError);
});

it('what a reboot happens to return is not stored on the node', async () => {
  const { machines } = await load(giving('{machines: {reboot: async () => new Response()}}'));
  expect(await machines.reboot(NODE)).toBeUndefined();
});

it('targets and states that follow the contract pass as they are', async () => {
  const found = [{ ...TARGET, port: 80, lastHealthy: false }];
  const { balancers } = await load(withBalancers(`find: () => ${JSON.stringify(found)}, states: () => ['draining']`));
  expect([await balancers.find(NODE), await balancers.states(NODE, [TARGET])]).toEqual([found, ['draining']]);
});

it.each([
  ['states', '[]'],
  ['states', '["drained"]'],
  ['states', 'undefined'],
  ['find', '[{balancer: "edge"}]'],
])('the answer of %s with %s never passes for drained', async (method, answer) => {
  const { balancers } = await load(withBalancers(`${method}: () => ${answer}`));
  const error = await balancers[method](NODE, [TARGET]).catch((error) => error);
  expect(error).toBeInstanceOf(PermanentError);
  expect(error.message).toContain(`module's ${method} is at fault`);
});
