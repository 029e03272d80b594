import { obstacleError, refuse } from '../failures.js';
import type { Machines } from '../provider.js';
import type { Account } from './api/account.js';
import { describeInstances } from './instances.js';
import { instanceIdOf, obstacleOf } from './placement.js';
import { protect, unprotect } from './protection.js';

/** EC2 returns no operation to follow, so this token only makes the workflow ask about the instance. */
const OPERATION = 'ec2:RebootInstances';
const NOT_COMING_BACK = ['stopping', 'stopped', 'shutting-down', 'terminated'];

export function awsMachines(account: Account): Machines {
  return {
    obstacle: obstacleOf,
    protect: (node, call) => protect(account, node, call),
    cleanUp: (node, call) => unprotect(account, node, call),

    async reboot(node, { signal }) {
      const obstacle = obstacleOf(node);
      if (obstacle) refuse(obstacleError(obstacle));
      await account.near(node).once('ec2', 'rebootInstances', { InstanceIds: [instanceIdOf(node)] }, signal);
      return OPERATION;
    },

    async rebootFailure(node, _operation, { signal }) {
      const instanceId = instanceIdOf(node);
      const [instance] = await describeInstances(account.near(node), [instanceId], signal);
      const state = instance?.State?.Name ?? '';
      return NOT_COMING_BACK.includes(state) ? `EC2 instance ${instanceId} is ${state}.` : undefined;
    },
  };
}
