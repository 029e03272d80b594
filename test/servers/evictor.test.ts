import { expect, it } from 'vitest';
import { Evictor } from '../../activities/steps/evictor.js';
import type { PodDisruptionBudget } from '../../core/objects/kinds.js';
import type { NodeJob } from '../../core/run/node.js';
import { pathOf } from '../../kubernetes/paths.js';
import { listPodsOn } from '../../kubernetes/view.js';
import { createDeployment, createPdb } from '../../sandbox/workloads.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';

const cluster = useCluster();

it('gives every opening of a shared PDB to the drain that waited first, though the other always asks sooner', async () => {
  const { api } = cluster;
  for (const name of ['first', 'second', 'spare']) await cluster.machines.add({ name });
  for (const node of ['first', 'second']) {
    await createDeployment(cluster, node, { replicas: 2, prefer: node, labels: { tier: 'web' } });
    await api.patch(pathOf('nodes', { name: node }), { spec: { unschedulable: true } });
  }
  await createPdb(cluster, 'web', { selector: { matchLabels: { tier: 'web' } }, maxUnavailable: 0 });
  const readPdbs = () => api.list<PodDisruptionBudget>(pathOf('poddisruptionbudgets'));
  const drains = ['first', 'second'].map((node) => ({
    node,
    evictor: new Evictor(
      api,
      { node, owner: { id: node }, policy: { drain: {} } } as NodeJob,
      { hasScruples: true },
      async () => {},
    ),
  }));
  async function look(order: typeof drains): Promise<boolean> {
    const pdbs = await readPdbs();
    let left = 0;
    for (const { node, evictor } of order) {
      const pods = await listPodsOn(api, node);
      evictor.advance(pods, pdbs);
      await evictor.settled();
      left += pods.length;
    }
    return left === 0;
  }

  await look(drains);
  const refused = (await cluster.audit()).filter(({ subresource }) => subresource === 'eviction');
  expect(refused.map(({ code }) => code)).toEqual([429, 429]);
  await api.patch(pathOf('poddisruptionbudgets', { namespace: 'default', name: 'web' }), {
    spec: { maxUnavailable: 1 },
  });
  await eventually(() => look(drains.toReversed()));

  const evicted = (await cluster.audit()).filter(({ subresource, code }) => subresource === 'eviction' && code < 300);
  expect(evicted.map(({ name }) => name?.split('-')[0])).toEqual(['first', 'first', 'second', 'second']);
});
