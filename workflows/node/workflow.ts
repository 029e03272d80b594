import type { NodeInput, NodeRecord } from '../../core/run/node.js';
import { type Ending, NodeRun } from './run.js';
import { terminate } from './terminate.js';

/** Takes one node out of service and puts it back. */
export function nodeWorkflow(input: NodeInput): Promise<NodeRecord> {
  const byMode = { reboot: input.retry ? retry : maintain, hold: input.retry ? retry : maintain, release, terminate };
  return new NodeRun(input).perform(byMode[input.mode]);
}

async function maintain(node: NodeRun): Promise<Ending> {
  try {
    await node.unlessStopped(async () => {
      const remedies = await node.check();
      if (remedies.addNode) await node.step('add-node');
      await node.step('taint');
      if (remedies.addReplicas.length > 0) await node.step('add-replica');
      await node.step('deregister');
      await node.step('wait-for-drain');
      await node.step('cordon');
      await node.step('evict');
      if (node.mode === 'hold') return;
      for (const hook of node.hooks.beforeReboot) await node.step('before-reboot', hook);
      await node.step('reboot');
    });
  } catch (error) {
    // Once the reboot may have gone out, the only safe way is forward.
    if (!(await node.mayHaveSentReboot(error))) return node.undo(error);
  }
  return node.mode === 'hold' ? node.park('held') : bringBack(node);
}

async function bringBack(node: NodeRun): Promise<Ending> {
  try {
    await node.step('verify');
    for (const hook of node.hooks.afterReboot) await node.step('after-reboot', hook);
  } catch (error) {
    return node.park('quarantined', error);
  }
  return node.restore('maintained');
}

/** An operator's retry picks the node up where the cluster's records say that it stands. */
async function retry(node: NodeRun): Promise<Ending> {
  switch (await node.resume()) {
    case 'finished':
      return { outcome: 'done', message: 'It has been rebooted and put back since the first attempt.' };
    case 'check':
      return maintain(node);
    case 'reboot':
      // Whatever stops this request, the first one may have gone out.
      await node.unlessStopped(() => node.step('reboot')).catch((error) => node.warn(error));
      return bringBack(node);
    case 'verify':
      return bringBack(node);
    case 'restore':
      return node.restore('maintained');
  }
}

function release(node: NodeRun): Promise<Ending> {
  return node.restore('released');
}
