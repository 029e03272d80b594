import { expect, it } from 'vitest';
import { planEach } from '../../../activities/cluster/plan-each.js';
import { factsOf, PaperCluster } from '../../support/paper-cluster.js';

it('lets heartbeats and a cancellation in between two nodes', async () => {
  const { state } = new PaperCluster('a', 'b', 'c');
  const cancel = new AbortController();
  let planned = 0;
  const factsFor = async () => {
    planned++;
    setImmediate(() => cancel.abort());
    return factsOf();
  };

  await expect(planEach(state, state.nodes, factsFor, cancel.signal)).rejects.toThrow(/aborted/);
  expect(planned).toBe(1);
});
