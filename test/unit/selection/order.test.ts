import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Node } from '../../../core/objects/kinds.js';
import { isControlPlane, zoneOf } from '../../../core/objects/nodes.js';
import { type OrderOptions, orderNodes } from '../../../core/order.js';
import { node, type Traits } from '../../support/objects.js';

const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' };
const zone = (name: string) => ({ 'topology.kubernetes.io/zone': name });
const order = (nodes: Node[], options: Partial<OrderOptions> = {}) =>
  orderNodes(nodes, { canary: 0, oneZoneAtATime: false, pdbsOf: () => [], ...options });

test('canaries go first, then workers with those that are down in front, then the control plane', () => {
  const nodes = [
    node('a', { labels: CONTROL_PLANE }),
    node('b', { cordoned: true }),
    node('c'),
    node('d', { ready: false }),
  ];
  expect(order(nodes, { canary: 2 })).toEqual([
    { nodes: ['c'], oneAtATime: true, canary: true },
    { nodes: ['d', 'b'], oneAtATime: false, canary: false },
    { nodes: ['a'], oneAtATime: true, canary: false },
  ]);
});

test.each([
  [2, ['al1', 'win']],
  [3, ['al1', 'win', 'ubuntu']],
  [9, ['al1', 'win', 'ubuntu', 'al2']],
])('%i canaries cover each system, then each image', (canary, expected) => {
  const nodes = [
    node('al1', { osImage: 'Amazon Linux' }),
    node('al2', { osImage: 'Amazon Linux' }),
    node('ubuntu', { osImage: 'Ubuntu' }),
    node('win', { osImage: 'Windows Server', labels: { 'kubernetes.io/os': 'windows' } }),
  ];
  expect(order(nodes, { canary })[0]?.nodes).toEqual(expected);
});

test('without a healthy worker there is still a canary', () => {
  const [first, second] = [node('a', { labels: CONTROL_PLANE }), node('b', { labels: CONTROL_PLANE })];
  expect(order([first, node('z', { ready: false })], { canary: 1 })[0]).toMatchObject({ nodes: ['z'], canary: true });
  expect(order([first, second], { canary: 1 })[0]).toMatchObject({ nodes: ['a'], canary: true });
});

test('zones go by name, but one with a node that is down goes first', () => {
  const nodes = [
    node('a'),
    node('b', { labels: zone('2') }),
    node('c', { labels: zone('1') }),
    node('d', { labels: zone('3'), ready: false }),
  ];
  expect(order(nodes, { oneZoneAtATime: true }).map((wave) => wave.nodes)).toEqual([['d'], ['c'], ['b'], ['a']]);
});

test('5,000 nodes in two pools take turns, so that neighbours rarely share a PDB', () => {
  const nodes = Array.from({ length: 5000 }, (_, n) => node(`${n % 2 ? 'db' : 'web'}-${n}`));
  const pools =
    order(nodes, { pdbsOf: (name) => ['everywhere', name.charAt(0)] })[0]?.nodes.map((name) => name[0]) ?? [];
  expect(pools).toHaveLength(5000);
  expect(pools.filter((pool, index) => pool === pools[index + 1])).toEqual([]);
});

test('any cluster is ordered whole, the same way each time, with zones apart and the control plane last', () => {
  const labels = fc.constantFrom<Traits['labels']>({}, CONTROL_PLANE, zone('1'), zone('2'));
  const traits = fc.record({ labels, ready: fc.boolean(), cordoned: fc.boolean(), osImage: fc.constantFrom('x', 'y') });
  const property = fc.property(fc.array(traits), fc.nat(3), (all, canary) => {
    const nodes = all.map((each, index) => node(String(index), each));
    const options = { canary, oneZoneAtATime: true, pdbsOf: (name: string) => [String(Number(name) % 3)] };
    const waves = order(nodes, options);
    const members = (names: string[]) => names.map((name) => nodes[Number(name)] as Node);
    const sequence = waves.flatMap((wave) => wave.nodes);
    expect(sequence.toSorted()).toEqual(nodes.map(({ metadata }) => metadata.name).sort());
    expect(order(nodes.toReversed(), options)).toEqual(waves);
    const roles = members(sequence).map(isControlPlane);
    expect(roles).toEqual(roles.toSorted());
    for (const wave of waves.filter(({ oneAtATime }) => !oneAtATime)) {
      expect(new Set(members(wave.nodes).map(zoneOf)).size).toBe(1);
      expect(members(wave.nodes).some(isControlPlane)).toBe(false);
    }
  });
  fc.assert(property, { seed: 4 });
});
