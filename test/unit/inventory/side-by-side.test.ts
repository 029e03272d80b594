import { expect, it } from 'vitest';
import { renderInventory } from '../../../client/cli/render/inventory.js';
import type { StagedColumn } from '../../../client/clusters/inventory.js';
import { remember, type Seen } from '../../../core/inventory/model.js';
import { findUntested, probeRowsOf, rowsOf } from '../../../core/inventory/side-by-side.js';

function column(name: string, rank: number, kernels: string[], dns: string, probe = 'TCP:30001'): StagedColumn {
  const nodes = Object.fromEntries(kernels.map((kernel, index) => [`node-${index}`, { kernel }]));
  const addOns = { 'deployment/coredns': `${name}.example/coredns:${dns}` };
  return { name, rank, stage: name, reading: { controlPlane: 'v1.34.3', nodes, addOns, probes: { web: probe } } };
}

const untestedIn = (...columns: StagedColumn[]) =>
  findUntested(columns, rowsOf(columns)).map(({ cluster, item }) => `${cluster} ${item}`);

it('shows the clusters side by side, and marks what differs and what no earlier stage has had', () => {
  const columns = [column('dev', 0, ['6.1'], 'v1'), column('prod', 1, ['6.1', '6.1', '6.2'], 'v1', 'HTTP:31000/')];
  const items = rowsOf(columns);
  const lines = renderInventory(columns, {
    items,
    probes: probeRowsOf(columns),
    untested: findUntested(columns, items),
  });
  expect(lines.join('\n')).toMatchInlineSnapshot(`
    "   CLUSTER             dev         prod
       stage               dev         prod
       nodes               1           3
       control-plane       v1.34.3     v1.34.3
    *  kernel              6.1         6.1 (2)
                                       6.2 (1) !
       deployment/coredns  coredns:v1  coredns:v1

       CLUSTER  HEALTH PROBE  SETTINGS
    *  dev      web           TCP:30001
    *  prod     web           HTTP:31000/

    *  differs between clusters
    !  prod runs versions that no earlier stage is known to have had: kernel.
       No watcher has recorded past versions of dev, so only the present ones count."
  `);
});

it('does not flag a version that an earlier stage has left behind', () => {
  const dev = { ...column('dev', 0, ['6.2'], 'v2'), seen: { kernel: ['6.1', '6.2'] } };
  expect(untestedIn(dev, column('prod', 1, ['6.1'], 'v1'))).toEqual(['prod deployment/coredns']);
});

it('flags nothing within a stage, or behind a cluster that could not be read', () => {
  expect(untestedIn(column('eu', 0, ['6.1'], 'v1'), column('us', 0, ['6.2'], 'v2'))).toEqual([]);
  expect(untestedIn({ name: 'dev', rank: 0, stage: 'dev' }, column('prod', 1, ['6.2'], 'v2'))).toEqual([]);
});

it('takes probes that differ only in their node port for the same', () => {
  const rows = probeRowsOf([column('dev', 0, [], 'v1', 'TCP:30001'), column('prod', 1, [], 'v1', 'TCP:32500')]);
  expect(rows.map(({ differs }) => differs)).toEqual([false, false]);
});

it('remembers a bounded number of versions and add-ons', () => {
  let seen: Seen = {};
  for (let n = 0; n < 400; n++)
    seen = remember(seen, { controlPlane: `v${n}`, nodes: {}, addOns: { [`job-${n}`]: 'x' } });
  expect(seen['control-plane']?.at(-1)).toBe('v399');
  expect(JSON.stringify(seen).length).toBeLessThan(5000);
});
